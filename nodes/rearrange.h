#pragma once

// Ops that move elements by a rule known from the shapes.

#include <array>

#include "dynet_lite/nodes/elementwise.h"

namespace dynet::detail {

inline void check_unchanged(const Dim& built_for, const Dim& now) {
  check(now == built_for, "it was built for the shape ", built_for, ", which is now ", now,
        "; build the graph again");
}

/// The same memory under another shape. A new shape with a minibatch of 1 may stand for one
/// example.
class ReshapeOp : public Op {
 public:
  explicit ReshapeOp(const Dim& dim) : dim_(dim) { kind = Kind::kView; }

  Dim dim_forward(Span<Dim> xs) override {
    keep_type();
    const size_t size = checked_size(dim_);
    if (size == xs[0].size()) return dim_;
    check(dim_.bd == 1 && size == xs[0].batch_size(), xs[0], " has ", xs[0].size(),
          " elements but ", dim_, " has ", size, "; keep the size of the whole, or of one example");
    return with_extent(dim_, kBatchAxis, xs[0].bd);
  }

  void backward(Call& call) const override {
    const size_t count = call.copies * size();
    call.device.move({call.dy(), count, call.dx(0), count, count, 1});
  }

 private:
  Dim dim_;
};

/// Each example of the shape `from` in the shape `to`.
class RegroupOp final : public ReshapeOp {
 public:
  RegroupOp(const Dim& from, const Dim& to) : ReshapeOp(to), from_(from) {}

  Dim dim_forward(Span<Dim> xs) override {
    check_unchanged(with_extent(from_, kBatchAxis, xs[0].bd), xs[0]);
    return ReshapeOp::dim_forward(xs);
  }

 private:
  Dim from_;
};

/// The same memory without the trailing axes of extent 1.
struct TruncateOp final : ReshapeOp {
  TruncateOp() : ReshapeOp(Dim()) {}
  Dim dim_forward(Span<Dim> xs) override { return xs[0].truncate(); }
};

/// The same value, through which no gradient flows.
struct StopGradientOp final : Op {
  StopGradientOp() {
    kind = Kind::kView;
    stops_gradient = true;
  }
  Dim dim_forward(Span<Dim> xs) override { return xs[0]; }
};

/// Repeats a minibatch of 1, of floats or of indices, to that of argument 1, which it does not
/// read.
struct RepeatBatchOp final : Op {
  RepeatBatchOp() { argument_types[1] = DType::kAny; }

  Dim dim_forward(Span<Dim> xs) override {
    keep_type();
    return with_extent(xs[0], kBatchAxis, common_batch(xs));
  }

  void forward(Call& call) const override {
    const float* x = call.x(0);
    const size_t length = x_size(0);
    for (size_t copy = 0; copy < call.copies; ++copy) {
      call.device.move(
          {x + copy * length, 0, {call.out + copy * size()}, length, length, size() / length});
    }
  }

  void backward(Call& call) const override {
    if (!call.wants(0)) return;
    const Output dx = call.dx(0);
    const size_t length = x_size(0);
    for (size_t copy = 0; copy < call.copies; ++copy) {
      const Output part{dx.v + copy * length, dx.accumulate};
      call.device.move({call.dy() + copy * size(), length, part, 0, length, size() / length});
    }
  }
};

/// Elements `begin` to `end` along an axis.
class SliceOp : public ElementwiseOp {
 public:
  SliceOp(unsigned along, unsigned from, unsigned to) : axis(along), begin(from), end(to) {}

  Dim dim_forward(Span<Dim> xs) override {
    check_axis(xs[0], axis);
    const AroundAxis x(xs[0], axis);
    check(begin < end && end <= x.extent, "the range ", begin, " to ", end,
          " is empty or out of range for size ", x.extent, " along axis ", axis, " of ", xs[0]);
    layout_.offset = begin * x.inner;
    layout_.add_loop((end - begin) * x.inner, 1);
    layout_.add_loop(x.outer, x.extent * x.inner);
    loop(layout_.size());
    read(0, layout_);
    return axis < xs[0].nd ? with_extent(xs[0], axis, end - begin) : xs[0];
  }

 protected:
  unsigned axis, begin, end;

 private:
  Layout layout_;
};

/// One of `count` equal parts along axis 0.
class PartOp final : public SliceOp {
 public:
  PartOp(unsigned which, unsigned count) : SliceOp(0, 0, 0), which_(which), count_(count) {}

  Dim dim_forward(Span<Dim> xs) override {
    const unsigned rows = xs[0].rows();
    check(rows % count_ == 0, xs[0], " does not split into ", count_,
          " parts; give it a multiple of ", count_, " rows");
    begin = which_ * (rows / count_);
    end = begin + rows / count_;
    return SliceOp::dim_forward(xs);
  }

 private:
  unsigned which_, count_;
};

/// Every `step`-th element from `begin` to `end`, along each axis and then the minibatch.
class StridedSliceOp final : public ElementwiseOp {
 public:
  struct Range {
    /// An `end` of 0 stands for the extent.
    unsigned begin = 0, end = 0, step = 1;
  };
  using Ranges = std::array<Range, kBatchAxis + 1>;

  explicit StridedSliceOp(const Ranges& ranges) : ranges_(ranges) {}

  Dim dim_forward(Span<Dim> xs) override {
    Dim result = xs[0];
    for (unsigned axis = 0; axis <= kBatchAxis; ++axis) {
      const AroundAxis x(xs[0], axis);
      const Range& range = ranges_[axis];
      const unsigned end = range.end != 0 ? range.end : x.extent;
      check(range.begin < end && end <= x.extent, "the range ", range.begin, " to ", end,
            " is empty or out of range for size ", x.extent, " in ", xs[0]);
      const unsigned steps = (end - range.begin - 1) / range.step + 1;
      layout_.offset += range.begin * x.inner;
      layout_.add_loop(steps, range.step * x.inner);
      if (steps != x.extent) result = with_extent(result, axis, steps);
    }
    loop(result.size());
    read(0, layout_);
    return result;
  }

 private:
  Ranges ranges_;
  Layout layout_;
};

/// Axis i of the result is axis order[i] of the argument; `order` is written as a Dim.
class TransposeOp final : public ElementwiseOp {
 public:
  explicit TransposeOp(const Dim& order) : order_(order) {}

  Dim dim_forward(Span<Dim> xs) override {
    const Dim& x = xs[0];
    check(x.truncate().nd <= order_.nd, "the order ", order_, " leaves out axes of ", x,
          "; list every axis");
    Dim result = order_;
    uint32_t listed = 0;
    for (unsigned i = 0; i < order_.nd; ++i) {
      const unsigned axis = order_.d[i];
      check(axis < order_.nd && (listed >> axis & 1) == 0, "the order ", order_,
            " is no permutation; list each axis once");
      listed |= 1U << axis;
      result.d[i] = x[axis];
      layout_.add_loop(x[axis], AroundAxis(x, axis).inner);
    }
    layout_.add_loop(x.bd, x.batch_size());
    result.bd = x.bd;
    loop(x.size());
    read(0, layout_);
    return result;
  }

 private:
  Dim order_;
  Layout layout_;
};

/// Makes the shape `to` of the shape `from` through any layout. If neither has a minibatch, it does
/// so for each example.
class StridedOp final : public ElementwiseOp {
 public:
  enum class Way {
    kRead,  ///< The layout says where each element of the result comes from.
    kSum,   ///< It says where each element of the argument is added, among zeros.
  };

  StridedOp(const Dim& from, const Layout& layout, const Dim& to, Way way)
      : from_(from), to_(to), layout_(layout), way_(way) {}

  Dim dim_forward(Span<Dim> xs) override {
    if (from_.bd == 1 && to_.bd == 1) {
      layout_.add_loop(xs[0].bd, way_ == Way::kRead ? from_.size() : to_.size());
      from_.bd = to_.bd = xs[0].bd;
    }
    check_unchanged(from_, xs[0]);
    const size_t size = checked_size(to_);
    loop(way_ == Way::kRead ? size : from_.size());
    way_ == Way::kRead ? read(0, layout_) : read(0);
    if (way_ == Way::kSum) sum_into(layout_, size);
    return to_;
  }

 private:
  Dim from_, to_;
  Layout layout_;
  Way way_;
};

/// An op that needs only its arguments' shapes, and whose result only lends its own.
struct ShapeOnlyOp : Op {
  ShapeOnlyOp() {
    type = DType::kShape;
    stops_gradient = true;
    argument_types[0] = argument_types[1] = DType::kAny;
  }
  void forward(Call& /*call*/) const final {}
};

/// The shape to which two arguments broadcast.
struct BroadcastShapeOp final : ShapeOnlyOp {
  Dim dim_forward(Span<Dim> xs) override { return broadcast_dim(xs[0], xs[1]); }
};

/// Refuses a change in its argument's shape, for the sake of nodes that could not follow it.
class FixedShapeOp final : public ShapeOnlyOp {
 public:
  explicit FixedShapeOp(const Dim& dim) : dim_(dim) {}
  Dim dim_forward(Span<Dim> xs) override {
    check_unchanged(dim_, xs[0]);
    return {1};
  }

 private:
  Dim dim_;
};

}  // namespace dynet::detail
