#pragma once

#include "dynet_lite/nodes/elementwise.h"

namespace dynet::detail {

/// The sum or the mean over some axes. A second argument, of the same shape, multiplies each term
/// after a mean has divided it, so that no product overflows where the mean is finite.
class SumOp final : public ElementwiseOp {
 public:
  enum class Result { kSum, kMean };
  enum class Axes { kDropped, kKept };

  SumOp(AxisSet axes, Result result, Axes summed) : axes_(axes), result_(result), summed_(summed) {}
  Dim dim_forward(Span<Dim> xs) override;

 private:
  AxisSet axes_;
  Result result_;
  Axes summed_;
  Layout layout_;
};

/// The running sum along an axis.
class CumulativeSumOp final : public Op {
 public:
  explicit CumulativeSumOp(unsigned axis) : axis_(axis) {}
  Dim dim_forward(Span<Dim> xs) override;
  void forward(Call& call) const override;
  void backward(Call& call) const override;

 private:
  /// Positions along the axis: `count` of them, from `first` on. The step may be negative.
  struct Positions {
    int64_t first, step, count;
  };

  /// Puts the running sums of `terms`, from the front or from the back, in `sums`.
  void accumulate(Call& call, const float* terms, float* sums, bool reversed) const;
  void scan(Call& call, float* sums, Positions line) const;
  /// Adds to the elements at each of the positions those that lie `distance` before them.
  void add_earlier(Call& call, float* sums, Positions targets, int64_t distance) const;

  unsigned axis_;
};

/// The positions of the k largest or smallest along an axis, as indices for SelectOp::kPerElement.
class RankOp final : public Op {
 public:
  enum class Order { kLargestFirst, kSmallestFirst, kLargestByPosition };

  RankOp(unsigned axis, unsigned k, Order order) : axis_(axis), k_(k), order_(order) {
    type = DType::kIndex;
  }
  Dim dim_forward(Span<Dim> xs) override;
  void forward(Call& call) const override;

 private:
  unsigned axis_, k_;
  Order order_;
};

}  // namespace dynet::detail
