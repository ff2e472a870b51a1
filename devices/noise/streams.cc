#include "dynet_lite/devices/noise/streams.h"

#include <atomic>
#include <random>

#include "dynet_lite/devices/error.h"

namespace dynet {
namespace {

// A stream number is the thread, then the draw. The top bit marks the streams of the global seed,
// apart from those of an op that brings the same number as its own seed.
constexpr unsigned kDrawBits = 43;
constexpr uint32_t kThreadLimit = 1U << 20;
constexpr uint64_t kGlobalStreams = uint64_t{1} << 63;

struct GlobalSeed {
  std::atomic<uint64_t> value{std::random_device()()};
  /// Counts the seeds set, so that each thread notices a new one.
  std::atomic<uint32_t> version{1};
  std::atomic<uint32_t> threads{0};
};

GlobalSeed& global_seed() {
  static GlobalSeed seed;
  return seed;
}

NoiseState& thread_state() {
  thread_local NoiseState state;
  thread_local uint32_t version = 0;
  GlobalSeed& seed = global_seed();
  if (version != seed.version) {
    version = seed.version;
    state = {seed.value, seed.threads++ % kThreadLimit, 0};
  }
  return state;
}

}  // namespace

NoiseState noise_state() { return thread_state(); }

void set_noise_state(const NoiseState& state) {
  detail::require(state.thread < kThreadLimit, "set_noise_thread: the number ", state.thread,
                  " is too large; use one below ", kThreadLimit);
  thread_state() = state;
}

void set_noise_thread(uint32_t thread) { set_noise_state({global_seed().value, thread, 0}); }

void detail::set_noise_seed(uint64_t seed) {
  GlobalSeed& global = global_seed();
  global.value = seed;
  global.threads = 0;
  ++global.version;
  thread_state();
}

detail::NoiseKey detail::next_noise_key() {
  NoiseState& state = thread_state();
  return {state.seed, kGlobalStreams | (uint64_t{state.thread} << kDrawBits) | state.draws++};
}

}  // namespace dynet
