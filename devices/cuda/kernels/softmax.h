#pragma once

#include "dynet_lite/devices/cuda/kernels/teams.h"
#include "dynet_lite/devices/math/normaliser.h"

namespace dynet::cuda {

/// The columns of a softmax, a team to each.
struct Columns {
  size_t blocks() const { return teams.blocks(); }

  /// The lane's share of the sum of term_at(offset) over its column.
  template <class TermAt>
  DYNET_FORMULA float share_of_sum(const Lane& lane, const TermAt& term_at) const {
    return teams.share_of_sum(lane, of.rows,
                              [&](size_t row) { return term_at(lane.team * of.rows + row); });
  }

  /// Puts value_at(offset) in `out`, for the lane's share of its column.
  template <class ValueAt>
  DYNET_FORMULA void put_share(const Lane& lane, Output out, const ValueAt& value_at) const {
    const size_t top = lane.team * of.rows;
    store_each(top + lane.index, teams.width(), top + of.rows,
               [&](size_t i) { return store_of(out, i, value_at(i)); });
  }

  /// Takes the first two arrays of shared floats.
  template <class Block>
  DYNET_FORMULA void normalise(Block& block) const {
    const auto largest = [&](const Lane& lane) {
      return teams.fold(
          lane, of.rows, -math::kInfinity,
          [&](size_t row) { return of.x[lane.team * of.rows + row]; },
          [](float a, float b) { return math::max(a, b); });
    };
    teams.reduce(block, block.shared.floats[0], largest,
                 [](const Lane& /*lane*/, float a, float b) { return math::max(a, b); });
    teams.sum(block, block.shared.floats[1], [&](const Lane& lane) {
      const float shift = shift_of(block.shared, lane);
      return share_of_sum(lane, [&](size_t i) { return math::exp(of.x[i] - shift); });
    });
  }

  /// For each peaked column, sums term_at(lane, offset) over all but its largest score. It takes
  /// the last array of shared floats.
  template <class Block, class TermAt>
  DYNET_FORMULA void sum_beside_peak(Block& block, const TermAt& term_at) const {
    teams.sum(block, block.shared.floats[3], [&](const Lane& lane) {
      const math::Normaliser norm = normaliser_of(block.shared, lane);
      if (!norm.is_peaked()) return 0.F;
      return share_of_sum(lane,
                          [&](size_t i) { return of.x[i] < norm.shift ? term_at(lane, i) : 0.F; });
    });
  }

  DYNET_FORMULA static float shift_of(const SharedMemory& shared, const Lane& lane) {
    return math::Normaliser::shift_for(shared.floats[0][lane.leader]);
  }
  DYNET_FORMULA static math::Normaliser normaliser_of(const SharedMemory& shared,
                                                      const Lane& lane) {
    return {shift_of(shared, lane), shared.floats[1][lane.leader]};
  }
  DYNET_FORMULA size_t label_of(const Lane& lane) const {
    return lane.team * of.rows + of.labels[lane.team];
  }

  Softmax of;
  Teams teams{of.columns, of.rows, true};
};

struct SoftmaxValue : Columns {
  template <class Block>
  DYNET_FORMULA void run(Block& block) const {
    const SoftmaxKind kind = of.kind;
    const float* x = of.x;
    normalise(block);
    if (kind != SoftmaxKind::kProbabilities) {
      sum_beside_peak(block, [&](const Lane& lane, size_t i) {
        return math::exp(x[i] - shift_of(block.shared, lane));
      });
    }
    teams.each_lane(block, [&](const Lane& lane) {
      math::Normaliser norm = normaliser_of(block.shared, lane);
      if (kind != SoftmaxKind::kProbabilities) norm.rest = block.shared.floats[3][lane.leader];
      if (kind == SoftmaxKind::kProbabilities) {
        const float scale = norm.reciprocal();
        put_share(lane, {y}, [&](size_t i) { return math::exp(x[i] - norm.shift) * scale; });
      } else if (kind == SoftmaxKind::kLogProbabilities) {
        const float offset = norm.offset();
        put_share(lane, {y}, [&](size_t i) { return x[i] - norm.shift - offset; });
      } else if (lane.index == 0) {
        y[lane.team] =
            kind == SoftmaxKind::kLogSumExp ? norm.log_sum() : norm.loss_of(x[label_of(lane)]);
      }
    });
  }

  float* y;
};

struct SoftmaxGradient : Columns {
  template <class Block>
  DYNET_FORMULA void run(Block& block) const {
    const SoftmaxKind kind = of.kind;
    const float* x = of.x;
    float* sums = block.shared.floats[2];
    normalise(block);
    if (kind == SoftmaxKind::kProbabilities || kind == SoftmaxKind::kLogProbabilities) {
      teams.sum(block, sums, [&](const Lane& lane) {
        const float shift = shift_of(block.shared, lane);
        return share_of_sum(lane, [&](size_t i) {
          return kind == SoftmaxKind::kProbabilities ? math::exp(x[i] - shift) * dy[i] : dy[i];
        });
      });
    }
    const auto gradient = [&](const Lane& lane, size_t i) {
      const math::Normaliser norm = normaliser_of(block.shared, lane);
      const float scale = norm.reciprocal();
      const float p = math::exp(x[i] - norm.shift) * scale;
      if (kind == SoftmaxKind::kProbabilities) return p * (dy[i] - sums[lane.leader] * scale);
      if (kind == SoftmaxKind::kLogProbabilities) return dy[i] - p * sums[lane.leader];
      const bool is_label = kind == SoftmaxKind::kPickNegLog && i == label_of(lane);
      return (p - (is_label ? 1.F : 0.F)) * dy[lane.team];
    };
    // These gradients sum to 0 over a column, so that of a peak is what the others leave.
    const bool balanced = kind != SoftmaxKind::kLogSumExp;
    if (balanced) sum_beside_peak(block, gradient);
    teams.each_lane(block, [&](const Lane& lane) {
      const math::Normaliser norm = normaliser_of(block.shared, lane);
      put_share(lane, dx, [&](size_t i) {
        const bool is_peak = balanced && norm.is_peaked() && x[i] == norm.shift;
        return is_peak ? -block.shared.floats[3][lane.leader] : gradient(lane, i);
      });
    });
  }

  const float* dy;
  Output dx;
};

}  // namespace dynet::cuda
