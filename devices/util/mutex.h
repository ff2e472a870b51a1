#pragma once

#include <atomic>
#include <cstdint>

namespace dynet::detail {

/// A mutex that is free in a forked child, where the thread that held it does not exist.
class Mutex {
 public:
  void lock();
  void unlock();

 private:
  /// 0 while it is free, else the generation of the process in which it was locked.
  std::atomic<uint32_t> holder_{0};
};

}  // namespace dynet::detail
