#include "dynet_lite/ops/composing.h"

#include <algorithm>
#include <numeric>

#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/nodes/selection.h"
#include "dynet_lite/ops/elementwise.h"

namespace dynet::detail {
namespace {

/// Rotates axes 0 to `last` so that `first` comes first.
Expression rotate_axes(const char* name, const Expression& x, unsigned first, unsigned last) {
  check_axis(name, dim_of(name, x), last);
  if (last == 0) return x;
  Dim order;
  order.resize(std::max(x.dim().nd, 2U));
  std::iota(order.d, order.d + order.nd, 0U);
  std::rotate(order.d, order.d + first, order.d + last + 1);
  return add<TransposeOp>(name, {x}, order);
}

}  // namespace

AxisSet axis_set(const char* name, const Expression& x, Span<unsigned> axes, bool batch) {
  AxisSet set = batch ? kBatchOnly : 0;
  for (const unsigned axis : axes) {
    check_axis(name, dim_of(name, x), axis);
    set |= 1U << axis;
  }
  return set;
}

Expression unit_of(const char* name, const Expression& x, AxisSet axes) {
  const Expression size = mean_over(name, map(name, "abs", x), axes, SumOp::Axes::kKept);
  return nobackprop(map(name, "power_of_two", size));
}

Expression length_of(const char* name, const Expression& x) {
  return map(name, "root_of_squares", sum_over(name, square(x), kAllButBatch, SumOp::Axes::kKept));
}

Expression map_alike(const char* name, const char* functor, const Expression& x,
                     const Expression& y) {
  return add<MapAlikeOp>(name, {x, y}, functor);
}

Expression axis_to_front(const char* name, const Expression& x, unsigned axis) {
  return rotate_axes(name, x, axis, axis);
}

Expression front_to_axis(const char* name, const Expression& x, unsigned axis) {
  return rotate_axes(name, x, 1, axis);
}

Expression regroup(const char* name, const Expression& x, const Dim& dim) {
  return add<RegroupOp>(name, {x}, dim_of(name, x).single_batch(), dim);
}

unsigned vector_length(const char* name, const Expression& x) {
  const Dim& dim = dim_of(name, x);
  require(dim.batch_size() == dim.rows(), name, ": ", dim, " is not a vector; reshape it");
  return dim.rows();
}

void check_batches(const char* name, const Expression& x, const Expression& y) {
  const Dim& a = dim_of(name, x);
  const Dim& b = dim_of(name, y);
  require(a.bd == b.bd || a.bd == 1 || b.bd == 1, name, ": the minibatches of ", a, " and ", b,
          " differ; make them equal, or one of them 1");
}

Expression mark_largest(const char* name, const Expression& x, float least) {
  const Expression place = add<RankOp>(name, {x}, 0U, 1U, RankOp::Order::kLargestFirst);
  const Expression best = add<SelectOp>(name, {x, place}, 0U, SelectOp::Indices::kPerElement);
  return map(name, "valid_choice", add<MarkOp>(name, {x, place}, 0U), nobackprop(best), least);
}

}  // namespace dynet::detail
