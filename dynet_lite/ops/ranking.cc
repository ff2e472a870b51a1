#include "dynet_lite/ops/ranking.h"

#include <cmath>

#include "dynet_lite/nodes/selection.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/elementwise.h"

namespace dynet {

using namespace detail;

namespace {

Expression best(const char* name, const Expression& x, unsigned axis, unsigned k,
                RankOp::Order order) {
  return add<SelectOp>(name, {x, add<RankOp>(name, {x}, axis, k, order)}, axis,
                       SelectOp::Indices::kPerElement);
}

Expression extreme(const char* name, const Expression& x, unsigned axis, RankOp::Order order) {
  const Expression kept = best(name, x, axis, 1, order);
  return drop_axes(name, kept, AxisSet{1} << axis);
}

Expression largest(Span<Expression> xs) {
  require(!xs.empty(), "max: there are no arguments; give at least one");
  workspace_of("max", xs[0]);
  Expression result = xs[0];
  for (size_t i = 1; i < xs.size(); ++i) result = max(result, xs[i]);
  return result;
}

}  // namespace

Expression max_dim(const Expression& x, unsigned axis) {
  return extreme("max_dim", x, axis, RankOp::Order::kLargestFirst);
}
Expression min_dim(const Expression& x, unsigned axis) {
  return extreme("min_dim", x, axis, RankOp::Order::kSmallestFirst);
}

Expression max(const std::initializer_list<Expression>& xs) { return largest(xs); }
Expression max(const std::vector<Expression>& xs) { return largest(xs); }

Expression kmax_pooling(const Expression& x, unsigned k, unsigned axis) {
  return best("kmax_pooling", x, axis, k, RankOp::Order::kLargestByPosition);
}

Expression argmax(const Expression& x, GradientMode gradient_mode) {
  const Expression hard = mark_largest("argmax", x, -INFINITY);
  return gradient_mode == straight_through_gradient ? map("argmax", "stand_in", hard, x) : hard;
}

}  // namespace dynet
