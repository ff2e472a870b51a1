#pragma once

// Steps that several of the functions in ops/ are made of.

#include "dynet_lite/engine/building.h"
#include "dynet_lite/nodes/reductions.h"
#include "dynet_lite/ops/random.h"

namespace dynet::detail {

/// build(), which adds to the graph of `x`. If it throws, its nodes are taken back: a leaf that is
/// bound to the user's memory would otherwise be read at each forward.
template <class Build>
Expression all_or_nothing(const char* name, const Expression& x, const Build& build) {
  Workspace& workspace = workspace_of(name, x);
  const NodeId first = workspace.tape.size();
  try {
    return build();
  } catch (...) {
    workspace.values.revert(first);
    workspace.tape.revert({first, workspace.tape.data.mark()});
    throw;
  }
}

/// The listed axes of `x`, and its minibatch if `batch`. Throws if it lacks one.
AxisSet axis_set(const char* name, const Expression& x, Span<unsigned> axes, bool batch);

inline Expression sum_over(const char* name, const Expression& x, AxisSet axes,
                           SumOp::Axes summed = SumOp::Axes::kDropped) {
  return add<SumOp>(name, {x}, axes, SumOp::Result::kSum, summed);
}
inline Expression mean_over(const char* name, const Expression& x, AxisSet axes,
                            SumOp::Axes summed = SumOp::Axes::kDropped) {
  return add<SumOp>(name, {x}, axes, SumOp::Result::kMean, summed);
}

/// `x` without those axes, along which it has extent 1.
inline Expression drop_axes(const char* name, const Expression& x, AxisSet axes) {
  return sum_over(name, x, axes);
}

/// A power of two near the size of the elements along those axes, which are kept. Dividing by it is
/// exact, and keeps their squares from overflowing or vanishing. It has no gradient.
Expression unit_of(const char* name, const Expression& x, AxisSet axes);

/// The length of each example, with its axes kept. Its squares must not overflow: see unit_of.
Expression length_of(const char* name, const Expression& x);

/// A functor of two arguments whose examples must have one shape: only the minibatch broadcasts.
Expression map_alike(const char* name, const char* functor, const Expression& x,
                     const Expression& y);

/// `x` with that axis moved to the front, and such a result with it moved back.
Expression axis_to_front(const char* name, const Expression& x, unsigned axis);
Expression front_to_axis(const char* name, const Expression& x, unsigned axis);

/// Each example of `x` in another shape. Only the minibatch of `x` may change afterwards.
Expression regroup(const char* name, const Expression& x, const Dim& dim);

/// The rows of `x`. Throws if it is not a vector.
unsigned vector_length(const char* name, const Expression& x);

/// Throws unless the minibatches of `x` and `y` fit together. It is for an op that would otherwise
/// find out in an inner step, whose shapes the user never saw.
void check_batches(const char* name, const Expression& x, const Expression& y);

/// 1 at the largest element of each column, and 0 elsewhere. A column is NaN if it holds one, or if
/// its largest element is below `least`.
Expression mark_largest(const char* name, const Expression& x, float least);

/// A noise key. A null seed stands for the global one, which gives a new key at each forward.
Expression add_key(const char* name, ComputationGraph& g, const NoiseSeed* seed);
/// The distribution of a mask that drops with probability p and keeps the mean.
Distribution dropout_mask(const char* name, float p);

/// operator* and affine_transform under another name.
Expression product(const char* name, const Expression& a, const Expression& b);
Expression affine(const char* name, Span<Expression> xs);

}  // namespace dynet::detail
