#pragma once

#include <cstddef>

#include "dynet_lite/devices/util/function_ref.h"

namespace dynet::detail {

inline constexpr unsigned kMaxThreads = 1024;

/// Sets how many threads share the work, the caller's included. 0, the default, stands for the
/// CPUs that the process's affinity and its container's quota allow.
void set_thread_count(unsigned count);
unsigned thread_count();

/// How many threads a loop started here could use: 1 inside another parallel loop.
unsigned free_thread_count();

/// Says that the program begins a step, such as a graph. Whole steps are timed to learn whether
/// short loops gain from threads.
void mark_step();

using IndexTask = FunctionRef<void(size_t index)>;
using RangeTask = FunctionRef<void(size_t begin, size_t end)>;

void run_tasks(size_t count, IndexTask task);
void run_ranges(size_t count, size_t grains, RangeTask task);

/// Calls task(i) for each i below `count`, on the pool's threads, and rethrows an exception if one
/// throws. Each thread starts on its own range of indices, the same from call to call, so that it
/// finds its data still in its cache. If the pool is busy the caller does all the work.
template <class Task>
void parallel_for(size_t count, const Task& task) {
  if (count == 1) return task(size_t{0});
  run_tasks(count, task);
}

/// Calls task(begin, end) on ranges that cover `count` items: one a thread, as long as each gets
/// `grain` items and sharing has proved to pay. A faster thread gets a longer one, so no result may
/// depend on where they end.
template <class Task>
void parallel_ranges(size_t count, size_t grain, const Task& task) {
  if (count < 2 * grain || count <= 1) return task(size_t{0}, count);
  run_ranges(count, grain > 1 ? count / grain : count, task);
}

}  // namespace dynet::detail
