#include "dynet_lite/ops/composing.h"

#include "dynet_lite/nodes/rearrange.h"

namespace dynet::detail {

Expression map(const Functor& functor, Span<Expression> xs, float constant, const char* function) {
  const Arguments arguments(xs, function);
  if (!functor.has_constant) return add<MapOp>(arguments, &functor);
  return compose(arguments, [&] {
    ComputationGraph& graph = *xs[0].pg;
    const Expression scalar = add_leaf<ScalarOp>(graph, keep<float>(graph, {&constant, 1}));
    return functor.binary ? add<MapOp>({xs[0], xs[1], scalar}, &functor)
                          : add<MapOp>({xs[0], scalar}, &functor);
  });
}

AxisSet axis_set(const Expression& x, Span<unsigned> axes, bool batch) {
  AxisSet set = batch ? kBatchOnly : 0;
  for (const unsigned axis : axes) {
    check_axis(x.dim(), axis);
    set |= 1U << axis;
  }
  return set;
}

Expression first_along(const Expression& x, AxisSet axes) {
  StridedSliceOp::Ranges first;
  for (unsigned axis = 0; axis <= kBatchAxis; ++axis) first[axis].end = axes >> axis & 1;
  return add<StridedSliceOp>(nobackprop(x), first);
}

Expression scale_of(const Expression& x, AxisSet axes) {
  return nobackprop(map<math::PowerOfTwo>(mean_over(abs(x), axes, SumOp::Axes::kKept)));
}

Expression norm_of(const Expression& x) {
  return map<math::SafeSqrt>(sum_over(square(x), kAllButBatch, SumOp::Axes::kKept));
}

Expression regroup(const Expression& x, const Dim& dim) {
  return add<RegroupOp>(x, x.dim().single_batch(), dim);
}

Expression with_batch(const Expression& x, const Expression& like) {
  const bool repeats = op_of(like).dim().bd > 1 && op_of(x).dim().bd == 1;
  return repeats ? add<RepeatBatchOp>({x, like}) : x;
}

Expression broadcast_to(const Expression& x, const Dim& dim) {
  if (x.dim().size() == dim.size()) return with_dim(x, dim);
  check(broadcast_dim(x.dim(), dim).size() == dim.size(), x.dim(), " does not broadcast to ", dim);
  return add<StridedOp>(x, x.dim(), Layout::broadcast(x.dim(), dim), dim, StridedOp::Way::kRead);
}

Expression joint_shape(const Expression& x, const Expression& y) {
  return add<BroadcastShapeOp>({x, y});
}

Expression unselect(const Expression& picked, const Expression& indices, const Dim& dim,
                    unsigned axis, SelectOp::Indices kind) {
  const Expression shape = add_leaf<ShapeOp>(*picked.pg, nullptr, dim, picked.device());
  return add<UnselectOp>({shape, indices, picked}, axis, kind);
}

unsigned vector_length(const Expression& x) {
  const Dim& dim = op_of(x).dim();
  check(dim.batch_size() == dim.rows(), dim, " is not a vector; reshape it");
  return dim.rows();
}

std::pair<Expression, Expression> top_of_columns(const Expression& x) {
  const Expression place = add<RankOp>(x, 0U, 1U, RankOp::Order::kLargestFirst);
  return {place, nobackprop(add<SelectOp>({x, place}, 0U, SelectOp::Indices::kPerElement))};
}

Expression one_hot_largest(const Expression& x, float least) {
  const auto [place, best] = top_of_columns(x);
  return map<math::ValidChoice>({add<OneHotOp>({x, place}, 0U), best}, least);
}

}  // namespace dynet::detail
