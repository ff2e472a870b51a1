#pragma once

#include "dynet_lite/devices/cuda/kernels/teams.h"

namespace dynet::cuda {

/// A team compares the two members of a pair with all others. That is one launch, where a sort
/// would be many.
struct RankPairs {
  size_t blocks() const { return teams.blocks(); }
  template <class Block>
  DYNET_FORMULA void run(Block& block) const {
    // For each of the two: how many are better, and how many are no worse.
    const auto share = [&](const Lane& lane) {
      const float first = merit(2 * lane.team);
      const float second = merit(2 * lane.team + 1);
      return teams.share_of_sum(lane, 2 * of.pairs, [&](size_t member) {
        const float other = merit(member);
        return Quad{{other > first ? 1.F : 0.F, other >= first ? 1.F : 0.F,
                     other > second ? 1.F : 0.F, other >= second ? 1.F : 0.F}};
      });
    };
    teams.sum_then(block, block.shared.quads, share, [&](size_t pair, const Quad& counts) {
      advantages[pair] = of.scale * (utility(counts[0], counts[1]) - utility(counts[2], counts[3]));
    });
  }

  DYNET_FORMULA float merit(size_t member) const {
    const float fitness = of.fitness[member];
    const float merit = of.lower_is_better ? -fitness : fitness;
    return math::abs(fitness) < math::kInfinity ? merit : -math::kInfinity;
  }

  /// The mean over the ranks from `begin` up to `end`.
  DYNET_FORMULA float utility(float begin, float end) const {
    const double total =
        of.totals[static_cast<uint32_t>(end)] - of.totals[static_cast<uint32_t>(begin)];
    return static_cast<float>(total / (end - begin));
  }

  PairRanking of;
  float* advantages;
  Teams teams{of.pairs, 2 * of.pairs, true, /*terms_per_lane=*/64};
};

}  // namespace dynet::cuda
