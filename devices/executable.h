#pragma once

#include <new>
#include <type_traits>
#include <vector>

#include "dynet_lite/devices/arena.h"

namespace dynet::detail {

struct Layout;
struct Loop;

/// A flat list of calls whose arguments are all known, to be run again and again. What kernels use
/// of it is out of line, so that no instruction set's copy of it can reach the others.
class Executable {
 public:
  Executable();

  /// Appends a callable without arguments.
  template <class Closure>
  void add(const Closure& closure) {
    static_assert(std::is_trivially_destructible_v<Closure>);
    append({[](const void* kept) { (*static_cast<const Closure*>(kept))(); },
            new (allocate(sizeof closure)) Closure(closure)});
  }
  /// Makes the steps from `first` on the body of a loop, which is one step.
  void enclose(size_t first, const Loop& loop);
  void run() const {
    for (const Step& step : steps_) step.call(step.closure);
  }
  /// Removes every step, and keeps the memory.
  void clear();
  size_t size() const { return steps_.size(); }

  /// For what the steps point to. It lasts until `clear`.
  Arena& memory() { return memory_; }
  /// A copy in `memory`.
  const Layout* keep(const Layout& layout);
  /// At least `count` floats for the intermediate results of a program. Later programs get the
  /// same.
  float* registers(size_t count);

 private:
  struct Step {
    void (*call)(const void* closure);
    const void* closure;
  };

  void* allocate(size_t bytes);
  void append(Step step);

  Arena memory_;
  std::vector<Step> steps_;
  float* registers_ = nullptr;
  size_t register_count_ = 0;
};

}  // namespace dynet::detail
