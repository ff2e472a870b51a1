#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "dynet_lite/devices/util/span.h"

namespace dynet::detail {

/// Forked processes that share out lists of items. They live as long as this object.
class ForkedWorkers {
 public:
  /// Gives the number of an item that no other worker has had, or false when none is left.
  using NextItem = std::function<bool(unsigned& item)>;
  /// Works until no item is left, and returns its result as bytes.
  using Work = std::function<std::string(ForkedWorkers& workers, bool learn, const NextItem& next)>;

  /// Each worker gets a seed of its own and one thread. A list has at most `most_items`.
  ForkedWorkers(unsigned count, size_t most_items, const Work& work);
  ForkedWorkers(const ForkedWorkers&) = delete;
  ForkedWorkers& operator=(const ForkedWorkers&) = delete;
  ~ForkedWorkers() { stop(); }

  /// Every worker's result. Throws if a worker threw or died.
  std::vector<std::string> run(Span<unsigned> items, bool learn);
  /// In a worker: calls `action` while no other worker is in such a call.
  void with_lock(const std::function<void()>& action);

 private:
  struct Worker {
    pid_t pid;
    int socket;
  };
  /// The start of the shared memory; the items follow it.
  struct Queue {
    std::atomic<size_t> next{0};
    size_t count = 0;
    std::atomic<bool> locked{false};
    /// Set by the parent, so that none waits for a lock that a dead worker holds.
    std::atomic<bool> worker_died{false};
    unsigned* items() { return reinterpret_cast<unsigned*>(this + 1); }
  };

  void spawn(const Work& work);
  void serve(int socket, const Work& work);
  void stop();

  size_t shared_bytes_;
  Queue* queue_;
  std::vector<Worker> workers_;
};

}  // namespace dynet::detail
