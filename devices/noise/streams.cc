#include "dynet_lite/devices/noise/streams.h"

#include <atomic>
#include <random>
#include <utility>

#include "dynet_lite/devices/util/error.h"

namespace dynet {
namespace {

using detail::ThreadNoise;

constexpr uint32_t kThreadLimit = 1U << 20;

struct GlobalSeed {
  std::atomic<uint64_t> value{std::random_device()()};
  std::atomic<uint64_t> next_thread{0};
  /// Counts the changes of those two, so that each thread notices one.
  std::atomic<uint32_t> version{1};
  /// The version at which a seed was last set, which overrides what threads chose before.
  std::atomic<uint32_t> restart{1};
};

GlobalSeed& global_seed() {
  static GlobalSeed seed;
  return seed;
}

thread_local ThreadNoise thread_noise;

NoiseState& thread_state() {
  constexpr uint64_t kSeedStep = 0x9E3779B97F4A7C15U;
  GlobalSeed& global = global_seed();
  ThreadNoise& own = thread_noise;
  if (own.version == global.version) return own.state;
  own.chosen = own.chosen && own.version >= global.restart;
  own.version = global.version;
  if (!own.chosen) {
    // When the numbers run out, they begin again under another seed.
    const uint64_t number = global.next_thread++;
    own.state = {global.value + number / kThreadLimit * kSeedStep,
                 static_cast<uint32_t>(number % kThreadLimit), 0};
  }
  return own.state;
}

}  // namespace

NoiseState noise_state() { return thread_state(); }

void set_noise_state(const NoiseState& state) {
  detail::require(state.thread < kThreadLimit, "set_noise_thread: the number ", state.thread,
                  " is too large; use one below ", kThreadLimit);
  GlobalSeed& global = global_seed();
  thread_noise = {state, global.version, true};
  if (state.seed != global.value) return;
  // No later thread may be given this number too.
  for (uint64_t next = global.next_thread; next <= state.thread;) {
    if (global.next_thread.compare_exchange_weak(next, state.thread + 1)) break;
  }
}

void set_noise_thread(uint32_t thread) { set_noise_state({global_seed().value, thread, 0}); }

void detail::set_noise_seed(uint64_t seed) {
  global_seed().restart = global_seed().version + 1;
  resume_thread_numbering({seed, 0});
  thread_state();
}

detail::ThreadNumbering detail::ThreadNumbering::fresh_after(const NoiseState& state) {
  return {state.seed, (state.draws + 1) * kThreadLimit};
}

detail::ThreadNumbering detail::thread_numbering() {
  return {global_seed().value, global_seed().next_thread};
}

void detail::resume_thread_numbering(const ThreadNumbering& numbering) {
  GlobalSeed& global = global_seed();
  global.value = numbering.seed;
  global.next_thread = numbering.next;
  ++global.version;
}

detail::NoiseScope::NoiseScope(uint64_t seed)
    : saved_(std::exchange(thread_noise, {{seed, 0, 0}, global_seed().version, true})) {}

detail::NoiseScope::~NoiseScope() { thread_noise = saved_; }

detail::NoiseKey detail::next_noise_key() {
  NoiseState& state = thread_state();
  return {state.seed, stream_of(uint64_t{state.thread}, state.draws++)};
}

}  // namespace dynet
