#pragma once

#include <cstdint>

#include "dynet_lite/devices/noise/noise.h"

namespace dynet {

/// Where a thread stands in its sequence of noise keys. Saving and restoring it replays the noise.
struct NoiseState {
  uint64_t seed = 0;
  /// Tells threads that share a seed apart.
  uint32_t thread = 0;
  /// How many keys the thread has drawn.
  uint64_t draws = 0;
};

/// Gets and sets the calling thread's state.
NoiseState noise_state();
void set_noise_state(const NoiseState& state);

/// Restarts the calling thread's noise as thread number `thread` (below 2^20). The thread that set
/// the seed is 0, and the rest are numbered as they first draw; number them yourself to make a
/// threaded program repeatable.
void set_noise_thread(uint32_t thread);

namespace detail {

/// Restarts the noise of every thread. Until it is called the seed is random.
void set_noise_seed(uint64_t seed);

/// A key that no thread has had before.
NoiseKey next_noise_key();

}  // namespace detail
}  // namespace dynet
