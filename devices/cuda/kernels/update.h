#pragma once

#include "dynet_lite/devices/cuda/kernels/teams.h"
#include "dynet_lite/devices/update_rules.h"

namespace dynet::cuda {

// In these a target's list of rows is in the GPU's memory.

DYNET_FORMULA size_t size_of(const UpdateTarget& target) {
  return target.row_size * target.row_count;
}

DYNET_FORMULA size_t offset_of(const UpdateTarget& target, size_t item) {
  if (target.rows == nullptr) return item;
  return target.rows[item / target.row_size] * target.row_size + item % target.row_size;
}

/// Leaves a sum for each block. Doubles, as large but finite gradients must not seem infinite.
struct SquaredNorm {
  static constexpr size_t kElementsPerBlock = 16 * kThreads;

  size_t blocks() const { return divide_up(size_of(target), kElementsPerBlock); }
  template <class Block>
  DYNET_FORMULA void run(Block& block) const {
    const auto share = [&](const Lane& lane) {
      const size_t begin = lane.team * kElementsPerBlock;
      const size_t count = smaller(kElementsPerBlock, size_of(target) - begin);
      return teams.share_of_sum(lane, count, [&](size_t i) {
        const double gradient = target.gradient[offset_of(target, begin + i)];
        return gradient * gradient;
      });
    };
    teams.sum_then(block, block.shared.doubles, share,
                   [&](size_t i, double sum) { sums[i] = sum; });
  }

  UpdateTarget target;
  double* sums;
  Teams teams{blocks(), kElementsPerBlock, true};
};

struct ApplyUpdate {
  DYNET_FORMULA size_t items() const { return size_of(target); }
  DYNET_FORMULA void run_item(size_t item) const {
    math::visit_rule(step.rule, [&](auto rule) { apply(rule, offset_of(target, item)); });
  }

  template <class Rule>
  DYNET_FORMULA void apply(Rule /*rule*/, size_t i) const {
    float states[UpdateTarget::kMaxStates] = {};
    for (size_t s = 0; s != Rule::kStates; ++s) states[s] = target.states[s][i];
    const float weight = target.weights[i] * step.scale_in;
    const float gradient = target.gradient[i] * step.gradient_scale;
    target.weights[i] = Rule::apply(step, weight, gradient, states) * step.scale_out;
    target.gradient[i] = 0;
    for (size_t s = 0; s != Rule::kStates; ++s) target.states[s][i] = states[s];
  }

  UpdateStep step;
  UpdateTarget target;
};

}  // namespace dynet::cuda
