#include "dynet_lite/ops/softmax.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dynet_lite/nodes/joins.h"
#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/nodes/selection.h"
#include "dynet_lite/nodes/simplex.h"
#include "dynet_lite/nodes/softmax.h"
#include "dynet_lite/ops/comparisons.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/pullback.h"

namespace dynet {

using namespace detail;

namespace {

/// Rotates axes 0 to `last` so that `first` comes first.
Expression rotate_axes(const Expression& x, unsigned first, unsigned last) {
  check_axis(x.dim(), last);
  if (last == 0) return x;
  Dim order;
  order.resize(std::max(x.dim().nd, 2U));
  std::iota(order.d, order.d + order.nd, 0U);
  std::rotate(order.d, order.d + first, order.d + last + 1);
  return add<TransposeOp>(x, order);
}

/// A SoftmaxOp along an axis, which is moved to the front.
Expression softmax_along(const Expression& x, unsigned axis, SoftmaxKind kind) {
  return add<SoftmaxOp>(rotate_axes(x, axis, axis), kind);
}

Expression log_sum_exp(const Arguments& arguments) {
  return compose(arguments, [xs = arguments.xs] {
    const Dim dim = xs[0].dim();
    check(dim.nd < DYNET_MAX_TENSOR_DIM, dim, " has too many axes; reshape it to fewer");
    for (const Expression& x : xs) {
      check(same_axes(x.dim(), dim), dim, " and ", x.dim(),
            " differ; give every term the same shape");
    }
    // Scalars, as in a CRF, stack straight into a column.
    const unsigned axis = dim == Dim({1}, dim.bd) ? 0 : dim.nd;
    return logsumexp_dim(add<StackOp>(xs, axis), axis);
  });
}

/// A column that counts how often each row of `x` is listed.
Expression count_rows(const Expression& x, const Indices& rows) {
  const Expression indices = add_indices(*x.pg, rows, x.dim().rows(), IndexShape::kList);
  return add<OneHotOp>({x, indices}, 0U);
}

Expression column_sums(const Expression& x) { return sum_over(x, AxisSet{1}, SumOp::Axes::kKept); }

/// x minus its mean in each column, under weights that may all be 0.
Expression minus_weighted_mean(const Expression& x, const Expression& weights) {
  const Expression mass = column_sums(weights);
  return x - column_sums(cmult(weights, x)) / where(mass > 0.F, mass, 1.F);
}

}  // namespace

Expression softmax(const Expression& x, unsigned axis) {
  return compose(x, [&] {
    const Expression y = softmax_along(x, axis, SoftmaxKind::kProbabilities);
    const Expression restored = rotate_axes(y, 1, axis);
    return axis < x.dim().nd ? restored : regroup(restored, x.dim().single_batch());
  });
}

Expression log_softmax(const Expression& x) {
  return add<SoftmaxOp>(x, SoftmaxKind::kLogProbabilities);
}

Expression log_softmax(const Expression& x, const Indices& rows) {
  return compose(x, [&] {
    const Expression listed = count_rows(x, rows);
    const auto restricted = [&](const Expression& scores) {
      return map<math::Masked>({scores, listed}, -INFINITY);
    };
    // The outer mask keeps the gradient of the other rows out.
    return restricted(log_softmax(restricted(x)));
  });
}

Expression logsumexp_dim(const Expression& x, unsigned axis) {
  return compose(x, [&] { return softmax_along(x, axis, SoftmaxKind::kLogSumExp); });
}

Expression logsumexp(const std::initializer_list<Expression>& xs) { return log_sum_exp(xs); }
Expression logsumexp(const std::vector<Expression>& xs) { return log_sum_exp(xs); }

Expression pickneglogsoftmax(const Expression& x, const Indices& labels) {
  return compose(x, [&] {
    const Expression indices = add_indices(*x.pg, labels, vector_length(x));
    return add<SoftmaxOp>({with_batch(x, indices), indices}, SoftmaxKind::kPickNegLog);
  });
}

Expression sparsemax(const Expression& x) { return add<SparsemaxOp>(x); }

// With p = sparsemax(x) and the target q, it is (p - q) . (x - (p + q) / 2). That is at its maximum
// over p, so the movement of p adds a term that is 0 and shows only in the second derivative.
Expression sparsemax_loss(const Expression& x, const Indices& labels) {
  return compose(x, [&] {
    vector_length(x);
    const Expression counts = count_rows(x, labels);
    const Expression listed = map<math::Masked>({ones(*x.pg, {1}, x.device()), counts}, 0.F);
    const Expression q = cdiv(listed, sum_elems(listed));
    const Expression moving = sparsemax(x);
    const Expression p = nobackprop(moving);
    const Expression excess = p - q;
    // The excess sums to 0 only within rounding, which scores far from 0 would magnify.
    const Expression scores = map<math::Masked>({x - max_dim(nobackprop(x)), excess}, 0.F);
    const Expression support = map<math::Masked>({x, p}, 0.F);
    const Expression curvature = cmult(moving - p, support - nobackprop(support)) * 0.5F;
    return sum_elems(cmult(excess, scores - (p + q) * 0.5F) + curvature);
  });
}

Expression constrained_softmax(const Expression& x, const Expression& bounds) {
  return add<ConstrainedSoftmaxOp>({x, bounds});
}

void detail::pull_back(const SoftmaxOp& op, Pullback& at) {
  const Expression x = at.x(0);
  switch (op.which()) {
    case SoftmaxKind::kProbabilities:
      return at.give(0, cmult(at.y, at.dy - column_sums(cmult(at.y, at.dy))));
    case SoftmaxKind::kLogProbabilities:
      return at.give(0, at.dy - cmult(exp(at.y), column_sums(at.dy)));
    case SoftmaxKind::kLogSumExp:
      return at.give(0, cmult(softmax(x), with_dim(at.dy, with_extent(x.dim(), 0, 1))));
    case SoftmaxKind::kPickNegLog:
      return at.give(0, cmult(softmax(x) - add<OneHotOp>({x, at.x(1)}, 0U), at.dy));
  }
}

void detail::pull_back(const SparsemaxOp& /*op*/, Pullback& at) {
  const Expression support = at.y > 0.F;
  at.give(0, cmult(support, minus_weighted_mean(at.dy, support)));
}

void detail::pull_back(const ConstrainedSoftmaxOp& /*op*/, Pullback& at) {
  const Expression is_free = at.y < at.x(1);
  const Expression free_mass = cmult(is_free, at.y);
  const Expression excess = minus_weighted_mean(at.dy, free_mass);
  if (at.wants(0)) at.give(0, cmult(free_mass, excess));
  if (at.wants(1)) at.give(1, cmult(1.F - is_free, excess));
}

}  // namespace dynet
