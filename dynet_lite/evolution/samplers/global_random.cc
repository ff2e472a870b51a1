#include "dynet_lite/evolution/samplers/global_random.h"

#include <atomic>

#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/devices/util/keyed_word.h"

namespace dynet {
namespace {

std::atomic<uint64_t (*)()> host_source{nullptr};

}  // namespace

GlobalRandomEngine::result_type GlobalRandomEngine::operator()() {
  if (const auto source = host_source.load()) return source();
  if (seed_) return detail::keyed_word(*seed_, draws_++);
  const detail::NoiseKey key = detail::next_noise_key();
  return detail::keyed_word(detail::keyed_word(key.seed, 0), key.stream);
}

void GlobalRandomEngine::seed(uint64_t value) {
  seed_ = value;
  draws_ = 0;
}

GlobalRandomEngine& GlobalRandom() {
  thread_local GlobalRandomEngine engine;
  return engine;
}

void set_global_random(uint64_t (*source)()) { host_source = source; }

}  // namespace dynet
