#pragma once

#include <vector>

#include "dynet_lite/evolution/options/options.h"
#include "dynet_lite/evolution/search/search_space.h"

namespace dynet::detail {

/// Lets a strategy search all of space, while the weights stay in their bounds. Its point is folded
/// into them: unchanged well inside, mirrored beyond an end, and along a parabola near one. An
/// optimum on a bound is then a smooth minimum, where clamping would leave the strategy a plateau.
class BoundedSpace {
 public:
  BoundedSpace(const SearchSpace& space, const ESOptions& options);

  /// Follows any weights that someone else has changed. Throws if one is out of bounds.
  void begin_generation();
  /// Turns numbers `first` to `first + count` of a strategy's direction into those of the weights.
  void fold_direction(float sigma, size_t first, size_t count, float* direction) const;
  /// Moves the strategy's point, and gives the step that takes the weights along.
  Span<float> move(Span<float> step);
  /// Call it once the weights have taken that step.
  void end_move() { space_.read_weights(weights_.data()); }

  void transfer_state(StateArchive& archive) { archive(point_, weights_); }

 private:
  class Range;

  Range range_of(size_t i) const;
  /// Where a step of the strategy takes its point. One that is large beside the range is shortened,
  /// as its many folds would be noise to the strategy.
  double moved(size_t i, double step) const;
  /// The number whose product with `scale` takes weight i to where a point folds.
  float offset_to(double point, size_t i, float scale) const;

  const SearchSpace& space_;
  const ESOptions& options_;
  std::vector<double> point_;
  /// As they were when they last stood for `point_`.
  std::vector<float> weights_;
  std::vector<float> scratch_;
};

}  // namespace dynet::detail
