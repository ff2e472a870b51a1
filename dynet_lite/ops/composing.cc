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

Expression norm_of(const char* name, const Expression& x) {
  const Expression unit = unit_of(name, x, kAllButBatch);
  const Expression squares =
      sum_over(name, square(cdiv(x, unit)), kAllButBatch, SumOp::Axes::kKept);
  return drop_axes(name, cmult(map(name, "root_of_squares", squares), unit), kAllButBatch);
}

Expression map_alike(const char* name, const char* functor, const Expression& x,
                     const Expression& y) {
  require(same_axes(dim_of(name, x), dim_of(name, y)), name, ": ", x.dim(), " and ", y.dim(),
          " differ; give both the same shape");
  return add<MapOp>(name, {x, y}, functor, 0.F);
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

Expression mark_largest(const char* name, const Expression& x) {
  return add<MarkOp>(name, {x, add<RankOp>(name, {x}, 0U, 1U, RankOp::Order::kLargestFirst)}, 0U);
}

}  // namespace dynet::detail
