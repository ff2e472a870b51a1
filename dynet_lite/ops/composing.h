#pragma once

// Steps that several of the functions in ops/ are made of. Those that add several nodes belong
// inside `compose`.

#include <optional>

#include "dynet_lite/graph/building.h"
#include "dynet_lite/nodes/reductions.h"
#include "dynet_lite/nodes/selection.h"
#include "dynet_lite/nodes/windows.h"
#include "dynet_lite/ops/all.h"
#include "dynet_lite/ops/functor.h"

namespace dynet::detail {

/// Applies a built-in functor to each element of one argument, or of two that broadcast.
template <template <class> class F>
Expression map(const Arguments& arguments, float constant = 0.F) {
  return map(functor_of<F>(), arguments.xs, constant, arguments.function);
}

/// Applies a built-in functor to two arguments of one shape: only the minibatch broadcasts.
template <template <class> class F>
Expression map_alike(const Expression& x, const Expression& y) {
  return add<MapAlikeOp>({x, y}, &functor_of<F>());
}

/// The sum over those axes.
inline Expression sum_over(const Arguments& x, AxisSet axes,
                           SumOp::Axes summed = SumOp::Axes::kDropped) {
  return add<SumOp>(x, axes, SumOp::Result::kSum, summed);
}
/// The mean over those axes.
inline Expression mean_over(const Arguments& x, AxisSet axes,
                            SumOp::Axes summed = SumOp::Axes::kDropped) {
  return add<SumOp>(x, axes, SumOp::Result::kMean, summed);
}
/// `x` without those axes, along which it has extent 1.
inline Expression squeeze(const Expression& x, AxisSet axes) { return sum_over(x, axes); }

/// The listed axes of `x`, and its minibatch if `batch`. Throws if it lacks one.
AxisSet axis_set(const Expression& x, Span<unsigned> axes, bool batch);

/// Every axis of `x` but that one, and the minibatch.
inline AxisSet all_but(const Expression& x, unsigned axis) {
  return (kAllButBatch | kBatchOnly) & ~axis_set(x, {axis}, false);
}
/// The first element along those axes, which are kept. It has no gradient.
Expression first_along(const Expression& x, AxisSet axes);

struct Moments {
  Expression mean, variance;
};
/// Over those axes, which are kept.
Moments moments_of(const Expression& x, AxisSet axes);
/// A vector that is as long as an axis of `x`, turned so as to broadcast along the others.
Expression along_axis(const Expression& vector, const Expression& x, unsigned axis);
/// Batch normalisation by the given moments.
Expression normalize_channels(const Expression& x, const Moments& moments, const Expression& gain,
                              const Expression& bias, unsigned axis, float epsilon);

/// A power of two near the size of the elements along those axes, which are kept. Dividing by it is
/// exact, and keeps their squares from overflowing or vanishing. It has no gradient.
Expression scale_of(const Expression& x, AxisSet axes);
/// The norm of each example, with its axes kept. Its squares must not overflow: see scale_of.
Expression norm_of(const Expression& x);

/// Each example of `x` in another shape. Only the minibatch of `x` may change afterwards.
Expression regroup(const Expression& x, const Dim& dim);
/// `x`, repeated if its minibatch is 1 and that of `like` is not. It follows a change in the
/// latter.
Expression with_batch(const Expression& x, const Expression& like);

/// Whether `given` is that shape, or one example of it.
inline bool fits_examples(const Dim& given, const Dim& dim) {
  return same_axes(given, dim) && (given.bd == dim.bd || given.bd == 1);
}
/// `x`, repeated along each axis of extent 1, and over the minibatch, to make that shape.
Expression broadcast_to(const Expression& x, const Dim& dim);
/// All of `x` in that shape, minibatch included. It adds no node if `x` has it already.
inline Expression with_dim(const Expression& x, const Dim& dim) {
  return x.dim() == dim ? x : reshape(x, dim);
}
/// A node that only lends the shape to which two others broadcast.
Expression joint_shape(const Expression& x, const Expression& y);

/// The rows of `x`. Throws if it is not a vector.
unsigned vector_length(const Expression& x);
/// Throws unless the minibatches of `x` and `y` fit together. It is for an op that would otherwise
/// find out in an inner step, whose shapes the user never saw.
inline void check_batches(const Expression& x, const Expression& y) {
  common_batch({x.dim(), y.dim()});
}

/// What a vector of indices stands for: one for each example, or one list for all examples.
enum class IndexShape { kPerExample, kList };
/// A node of indices that are all below `limit`. A bound vector that is still empty counts as
/// `unfilled` indices.
Expression add_indices(ComputationGraph& graph, const Indices& indices, unsigned limit,
                       IndexShape shape = IndexShape::kPerExample, unsigned unfilled = 1);
/// The stored rows of a table that a node of indices names.
Expression add_rows(const LookupParameter& table, const Expression& indices, bool trains);

/// A ConvolutionOp. It shares its filter if it can.
Expression add_convolution(ConvolutionOp::Role result, Span<Expression> xs, const Sliding& sliding,
                           Extent2d size = {});
/// Adds `picked` to zeros of the shape `dim`, where a SelectOp with those settings would take it.
Expression unselect(const Expression& picked, const Expression& indices, const Dim& dim,
                    unsigned axis, SelectOp::Indices kind);

/// The position of the largest element of each column, and that element, both {1,columns}.
std::pair<Expression, Expression> top_of_columns(const Expression& x);
/// 1 at the largest element of each column, and 0 elsewhere. A column is NaN if it holds one, or if
/// its largest element is below `least`.
Expression one_hot_largest(const Expression& x, float least);

/// A node that holds a Draw. Without a seed it takes the thread's next key at each forward.
Expression add_draw(ComputationGraph& graph, const Distribution& distribution,
                    const std::optional<NoiseSeed>& seed = {});
/// The distribution of a mask that drops with probability p and keeps the mean. It drops nothing
/// unless the graph is for training.
Distribution dropout_mask(const ComputationGraph& graph, float p);
/// Scores whose largest in each column is a draw from softmax(logits).
Expression with_gumbel_noise(const Expression& logits, const std::optional<NoiseSeed>& seed);

}  // namespace dynet::detail
