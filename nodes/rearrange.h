#pragma once

// Ops that move elements by a rule known from the shapes.

#include "dynet_lite/nodes/elementwise.h"

namespace dynet::detail {

/// The same memory under another shape. A new shape with a minibatch of 1 may stand for one
/// example.
class ReshapeOp final : public Op {
 public:
  explicit ReshapeOp(const Dim& dim) : dim_(dim) { kind = Kind::kView; }
  Dim dim_forward(Span<Dim> xs) override;
  void backward(Call& call) const override;

 private:
  Dim dim_;
};

/// The same value, through which no gradient flows.
struct StopGradientOp final : Op {
  StopGradientOp() {
    kind = Kind::kView;
    stops_gradient = true;
  }
  Dim dim_forward(Span<Dim> xs) override { return xs[0]; }
};

/// Repeats a minibatch of 1, of floats or of indices.
class RepeatBatchOp final : public Op {
 public:
  explicit RepeatBatchOp(unsigned batch) : batch_(batch) {}
  Dim dim_forward(Span<Dim> xs) override;
  void forward(Call& call) const override;
  void backward(Call& call) const override;

 private:
  unsigned batch_;
};

/// Elements `begin` to `end` along an axis.
class SliceOp final : public ElementwiseOp {
 public:
  SliceOp(unsigned axis, unsigned begin, unsigned end) : axis_(axis), begin_(begin), end_(end) {}
  Dim dim_forward(Span<Dim> xs) override;

 private:
  unsigned axis_, begin_, end_;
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

/// Reads an argument of the shape `from` through any layout, giving the shape `to`.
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
