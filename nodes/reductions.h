#pragma once

#include <algorithm>
#include <cstdlib>

#include "dynet_lite/nodes/elementwise.h"

namespace dynet::detail {

/// The sum or the mean over some axes. A second argument, of the same shape, multiplies each term
/// after a mean has divided it, so that no product overflows where the mean is finite.
class SumOp final : public ElementwiseOp {
 public:
  enum class Result { kSum, kMean };
  enum class Axes { kDropped, kKept };

  SumOp(AxisSet axes, Result result, Axes summed) : axes_(axes), result_(result), summed_(summed) {}

  Dim dim_forward(Span<Dim> xs) override {
    const Dim kept = collapsed(xs[0], axes_);
    Dim dropped = xs[0];
    for (unsigned axis = kBatchAxis + 1; axis-- > 0;) {
      if ((axes_ >> axis & 1) != 0) dropped = without_axis(dropped, axis);
    }
    loop(xs[0].size());
    uint8_t x = read(0);
    const unsigned terms = xs[0].size() / kept.size();
    if (result_ == Result::kMean) x = apply<math::DivideBy>(x, static_cast<float>(terms));
    if (xs.size() == 2) combine<math::Multiply>(x, read(1));
    layout_ = Layout::broadcast(kept, xs[0]);
    sum_into(layout_, kept.size());
    return summed_ == Axes::kKept ? kept : dropped;
  }

 private:
  AxisSet axes_;
  Result result_;
  Axes summed_;
  Layout layout_;
};

/// The running sum along an axis, from the front or from the back.
class CumulativeSumOp final : public Op {
 public:
  CumulativeSumOp(unsigned axis, bool reversed) : axis_(axis), reversed_(reversed) {}

  unsigned axis() const { return axis_; }
  bool is_reversed() const { return reversed_; }

  Dim dim_forward(Span<Dim> xs) override {
    check_axis(xs[0], axis_);
    return xs[0];
  }

  void forward(Call& call) const override { accumulate(call, call.x(0), call.out, reversed_); }

  void backward(Call& call) const override {
    call.write_dx(0, call.copies * size(),
                  [&](float* sums) { accumulate(call, call.dy(), sums, !reversed_); });
  }

 private:
  /// Positions along the axis: `count` of them, from `first` on. The step may be negative.
  struct Positions {
    int64_t first, step, count;
  };

  /// Puts the running sums of `terms`, from the front or from the back, in `sums`.
  void accumulate(Call& call, const float* terms, float* sums, bool reversed) const {
    const int64_t extent = dim()[axis_];
    call.device.copy(sums, terms, call.copies * size() * sizeof(float));
    scan(call, sums, reversed ? Positions{extent - 1, -1, extent} : Positions{0, 1, extent});
  }

  /// Sums within blocks, then over the blocks' ends, and adds each end to the next block. The error
  /// then grows with the logarithm of the length, where term by term it would grow with the length.
  void scan(Call& call, float* sums, Positions line) const {
    constexpr int64_t kBlock = 64;
    const auto every_block_from = [&](int64_t i) {
      return Positions{line.first + i * line.step, kBlock * line.step,
                       (line.count - i + kBlock - 1) / kBlock};
    };
    for (int64_t i = 1; i < std::min(kBlock, line.count); ++i)
      add_earlier(call, sums, every_block_from(i), line.step);
    if (line.count <= kBlock) return;
    scan(call, sums, every_block_from(kBlock - 1));
    for (int64_t i = kBlock; i < std::min(2 * kBlock - 1, line.count); ++i)
      add_earlier(call, sums, every_block_from(i), (i - kBlock + 1) * line.step);
  }

  /// Adds to the elements at each of the positions those that lie `distance` before them.
  void add_earlier(Call& call, float* sums, Positions targets, int64_t distance) const {
    const AroundAxis x(dim(), axis_);
    const size_t line = size_t{x.inner} * x.extent;
    const size_t lines = x.outer * call.copies;
    const int64_t lowest =
        std::min(targets.first, targets.first + (targets.count - 1) * targets.step);
    const float* from = sums + (lowest - distance) * x.inner;
    float* to = sums + lowest * x.inner;
    const size_t stride = std::abs(targets.step) * x.inner;
    const auto count = static_cast<size_t>(targets.count);
    // A move has one stride, so it takes the longer of the two loops.
    if (count <= lines) {
      for (size_t at = 0; at < count * stride; at += stride)
        call.device.move({from + at, line, {to + at, true}, line, x.inner, lines});
    } else {
      for (size_t at = 0; at < lines * line; at += line)
        call.device.move({from + at, stride, {to + at, true}, stride, x.inner, count});
    }
  }

  unsigned axis_;
  bool reversed_;
};

/// The positions of the k largest or smallest along an axis, as indices for SelectOp::kPerElement.
class RankOp final : public Op {
 public:
  enum class Order { kLargestFirst, kSmallestFirst, kLargestByPosition };

  RankOp(unsigned axis, unsigned k, Order order) : axis_(axis), k_(k), order_(order) {
    type = DType::kIndex;
  }

  unsigned axis() const { return axis_; }
  Order order() const { return order_; }

  Dim dim_forward(Span<Dim> xs) override {
    check_axis(xs[0], axis_);
    index_limit = xs[0][axis_];
    check(k_ >= 1 && k_ <= index_limit, "cannot take ", k_, " along axis ", axis_, " of ", xs[0],
          "; take 1 to ", index_limit);
    return axis_ < xs[0].nd ? with_extent(xs[0], axis_, k_) : xs[0];
  }

  void forward(Call& call) const override {
    const AroundAxis x(x_dim(0), axis_);
    Ranking ranking{x.inner, x.extent, k_, x.outer * call.copies};
    ranking.smallest = order_ == Order::kSmallestFirst;
    ranking.by_position = order_ == Order::kLargestByPosition;
    call.device.rank(ranking, call.x(0), call.out_indices());
  }

 private:
  unsigned axis_, k_;
  Order order_;
};

}  // namespace dynet::detail
