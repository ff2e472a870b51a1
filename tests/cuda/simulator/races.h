#pragma once

// Finds data races in kernels. They are compiled with -fsanitize=thread, which has each load and
// store call a function. ThreadSanitizer itself knows nothing of threads that are a loop, so those
// functions are ours. Two accesses race if one writes, and they come from different blocks of a
// launch, or from different threads of a block with no barrier between.

#include <cstddef>
#include <cstdint>

namespace dynet::simulator {

/// From now on, a race in a launch aborts. It makes kernels much slower.
void check_races();

/// Lasts as long as one launch, which runs on the calling thread.
struct RaceCheck {
  RaceCheck();
  RaceCheck(const RaceCheck&) = delete;
  ~RaceCheck();
};

/// Each block has that shared memory to itself.
void begin_block(uint32_t block, const void* shared, size_t bytes);
/// What lies on the thread's stack, or on that of the launch, is private.
void enter_thread(uint32_t thread, const void* stack = nullptr, size_t bytes = 0);
/// Until a thread is entered again, accesses count as those of all the block's threads.
void pass_barrier();

}  // namespace dynet::simulator
