#include "dynet_lite/distributed/rank_random.h"

#include <utility>

#include "dynet_lite/evolution/hash.h"

namespace dynet::detail {

void RankRandom::draw_apart() {
  if (std::exchange(apart_, true)) return;
  set_own(std::exchange(spare_, RandomState::current()), next_thread_);
  set_common_random(&spare_);
}

void RankRandom::set_own(const RandomState& state, uint64_t next_thread) {
  if (!apart_) {
    spare_ = state;
    next_thread_ = next_thread;
    return;
  }
  set_noise_seed(state.noise.seed);  // For the other threads.
  resume_thread_numbering({state.noise.seed, next_thread});
  state.make_current();
}

void RankRandom::seed_own(uint64_t common_seed) {
  const uint64_t seed = keyed_word(common_seed, rank_);
  std::seed_seq halves{seed & UINT32_MAX, seed >> 32};
  set_own({{seed, 0, 0}, std::mt19937(halves)}, /*next_thread=*/1);
}

}  // namespace dynet::detail
