#include "dynet_lite/ops/ranking.h"

#include <cmath>

#include "dynet_lite/nodes/selection.h"
#include "dynet_lite/ops/composing.h"

namespace dynet {

using namespace detail;

namespace {

Expression top_k(const Expression& x, unsigned axis, unsigned k, RankOp::Order order) {
  return add<SelectOp>({x, add<RankOp>(x, axis, k, order)}, axis, SelectOp::Indices::kPerElement);
}

Expression extreme(const Expression& x, unsigned axis, RankOp::Order order) {
  const Expression top = top_k(x, axis, 1, order);
  return squeeze(top, AxisSet{1} << axis);
}

Expression largest(const Arguments& arguments) {
  return compose(arguments, [xs = arguments.xs] {
    Expression result = xs[0];
    for (size_t i = 1; i < xs.size(); ++i) result = max(result, xs[i]);
    return result;
  });
}

}  // namespace

Expression max_dim(const Expression& x, unsigned axis) {
  return compose(x, [&] { return extreme(x, axis, RankOp::Order::kLargestFirst); });
}

Expression min_dim(const Expression& x, unsigned axis) {
  return compose(x, [&] { return extreme(x, axis, RankOp::Order::kSmallestFirst); });
}

Expression max(const std::initializer_list<Expression>& xs) { return largest(xs); }
Expression max(const std::vector<Expression>& xs) { return largest(xs); }

Expression kmax_pooling(const Expression& x, unsigned k, unsigned axis) {
  return compose(x, [&] { return top_k(x, axis, k, RankOp::Order::kLargestByPosition); });
}

Expression argmax(const Expression& x, GradientMode gradient_mode) {
  return compose(x, [&] {
    const Expression hard = one_hot_largest(x, -INFINITY);
    return gradient_mode == straight_through_gradient ? map<math::StraightThrough>({hard, x})
                                                      : hard;
  });
}

}  // namespace dynet
