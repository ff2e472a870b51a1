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

/// Where the calling thread stands in its noise.
NoiseState noise_state();
/// Makes the calling thread go on from a state that noise_state() returned.
void set_noise_state(const NoiseState& state);

/// Restarts the calling thread's noise as thread number `thread` (below 2^20). The thread that set
/// the seed is 0, and the rest are numbered as they first draw; number them yourself to make a
/// threaded program repeatable.
void set_noise_thread(uint32_t thread);

namespace detail {

/// Restarts the noise of every thread. Until it is called the seed is random.
void set_noise_seed(uint64_t seed);

/// What threads get that draw without having chosen their noise: the next number under the seed.
struct ThreadNumbering {
  /// For a run that stopped at `state` and kept no count: one that is far from any it had used.
  static ThreadNumbering fresh_after(const NoiseState& state);

  uint64_t seed = 0;
  uint64_t next = 0;
};

ThreadNumbering thread_numbering();
/// Each thread that has not chosen its noise takes a number from this at its next draw.
void resume_thread_numbering(const ThreadNumbering& numbering);

struct ThreadNoise {
  NoiseState state;
  /// Of the seed and the numbering that the thread last saw; 0 before it has drawn.
  uint32_t version = 0;
  /// Whether the thread set its state itself.
  bool chosen = false;
};

/// While it lasts, the calling thread draws from the start of a seed's noise. It takes no thread
/// number, so which threads of a pool ran it has no effect on the noise of the user's.
class NoiseScope {
 public:
  explicit NoiseScope(uint64_t seed);
  NoiseScope(const NoiseScope&) = delete;
  NoiseScope& operator=(const NoiseScope&) = delete;
  ~NoiseScope();

 private:
  ThreadNoise saved_;
};

inline constexpr int kDrawBits = 43;

/// The stream of a thread's draw. The top bit marks those of the global seed, apart from those of
/// an op that brings the same number as its own seed.
template <class Wide>
Wide stream_of(const Wide& thread, const Wide& draw) {
  return uint64_t{1} << 63 | thread << kDrawBits | draw;
}

/// A key that no thread has had before.
NoiseKey next_noise_key();

}  // namespace detail
}  // namespace dynet
