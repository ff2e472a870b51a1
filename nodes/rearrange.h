#pragma once

// Ops that move elements by a rule known from the shapes.

#include <array>

#include "dynet_lite/nodes/elementwise.h"

namespace dynet::detail {

/// The same memory under another shape. A new shape with a minibatch of 1 may stand for one
/// example.
class ReshapeOp : public Op {
 public:
  explicit ReshapeOp(const Dim& dim) : dim_(dim) { kind = Kind::kView; }
  Dim dim_forward(Span<Dim> xs) override;
  void backward(Call& call) const override;

 private:
  Dim dim_;
};

/// Each example of the shape `from` in the shape `to`.
class RegroupOp final : public ReshapeOp {
 public:
  RegroupOp(const Dim& from, const Dim& to) : ReshapeOp(to), from_(from) {}
  Dim dim_forward(Span<Dim> xs) override;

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
  Dim dim_forward(Span<Dim> xs) override;
  void forward(Call& call) const override;
  void backward(Call& call) const override;
};

/// Elements `begin` to `end` along an axis.
class SliceOp : public ElementwiseOp {
 public:
  SliceOp(unsigned along, unsigned from, unsigned to) : axis(along), begin(from), end(to) {}
  Dim dim_forward(Span<Dim> xs) override;

 protected:
  unsigned axis, begin, end;

 private:
  Layout layout_;
};

/// One of `count` equal parts along axis 0.
class PartOp final : public SliceOp {
 public:
  PartOp(unsigned which, unsigned count) : SliceOp(0, 0, 0), which_(which), count_(count) {}
  Dim dim_forward(Span<Dim> xs) override;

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
  Dim dim_forward(Span<Dim> xs) override;

 private:
  Ranges ranges_;
  Layout layout_;
};

/// Axis i of the result is axis order[i] of the argument; `order` is written as a Dim.
class TransposeOp final : public ElementwiseOp {
 public:
  explicit TransposeOp(const Dim& order) : order_(order) {}
  Dim dim_forward(Span<Dim> xs) override;

 private:
  Dim order_;
  Layout layout_;
};

/// Reads each example of the shape `from` through any layout, giving the shape `to`.
class StridedOp final : public ElementwiseOp {
 public:
  StridedOp(const Dim& from, const Layout& layout, const Dim& to)
      : from_(from), to_(to), layout_(layout) {}
  Dim dim_forward(Span<Dim> xs) override;

 private:
  Dim from_, to_;
  Layout layout_;
};

}  // namespace dynet::detail
