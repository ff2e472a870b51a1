#include "dynet_lite/ops/softmax.h"

#include <limits>

#include "dynet_lite/nodes/host.h"
#include "dynet_lite/nodes/joins.h"
#include "dynet_lite/nodes/selection.h"
#include "dynet_lite/nodes/softmax.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/elementwise.h"
#include "dynet_lite/ops/inputs.h"
#include "dynet_lite/ops/ranking.h"

namespace dynet {

using namespace detail;

namespace {

Expression log_sum_exp(const char* name, const Expression& x, unsigned axis) {
  return add<SoftmaxOp>(name, {axis_to_front(name, x, axis)}, SoftmaxKind::kLogSumExp);
}

Expression log_sum_exp(Span<Expression> xs) {
  const char* name = "logsumexp";
  require(!xs.empty(), name, ": there are no arguments; give at least one");
  const Dim dim = dim_of(name, xs[0]);
  require(dim.nd < DYNET_MAX_TENSOR_DIM, name, ": ", dim,
          " has too many axes; reshape it to fewer");
  for (const Expression& x : xs) {
    require(same_axes(dim_of(name, x), dim), name, ": ", dim, " and ", x.dim(),
            " differ; give every term the same shape");
  }
  // Scalars, as in a CRF, stack straight into a column.
  const unsigned axis = dim == Dim({1}, dim.bd) ? 0 : dim.nd;
  return log_sum_exp(name, add<StackOp>(name, xs, axis), axis);
}

template <class Labels>
Expression cross_entropy(const Expression& x, const Labels& labels) {
  const char* name = "pickneglogsoftmax";
  const unsigned rows = vector_length(name, x);
  return all_or_nothing(name, x, [&] {
    const Expression indices = add_indices(name, *x.pg, labels, rows);
    return add<SoftmaxOp>(name, {with_batch(name, x, indices), indices}, SoftmaxKind::kPickNegLog);
  });
}

// With p = sparsemax(x) and the target q, it is (p - q) . (x - (p + q) / 2). That is at its maximum
// over p, so no gradient need flow through p.
template <class Labels>
Expression sparse_loss(const Expression& x, const Labels& labels) {
  const char* name = "sparsemax_loss";
  const unsigned rows = vector_length(name, x);
  const Expression indices = add_indices(name, *x.pg, labels, rows, IndexShape::kList);
  const Expression counts = add<MarkOp>(name, {x, indices}, 0U);
  const Expression listed = map(name, "masked", ones(*x.pg, {1}, x.device()), counts, 0.F);
  const Expression q = cdiv(listed, sum_over(name, listed, kAllButBatch));
  const Expression p = nobackprop(add<SparsemaxOp>(name, {x}));
  const Expression excess = p - q;
  // The excess sums to 0 only within rounding, which scores far from 0 would magnify.
  const Expression scores = map(name, "masked", x - max_dim(nobackprop(x)), excess, 0.F);
  return sum_over(name, cmult(excess, scores - (p + q) * 0.5F), kAllButBatch);
}

}  // namespace

Expression softmax(const Expression& x, unsigned axis) {
  const char* name = "softmax";
  const Expression y =
      add<SoftmaxOp>(name, {axis_to_front(name, x, axis)}, SoftmaxKind::kProbabilities);
  const Expression restored = front_to_axis(name, y, axis);
  return axis < x.dim().nd ? restored : regroup(name, restored, x.dim().single_batch());
}

Expression log_softmax(const Expression& x) {
  return add<SoftmaxOp>("log_softmax", {x}, SoftmaxKind::kLogProbabilities);
}

Expression log_softmax(const Expression& x, const std::vector<unsigned>& rows) {
  const char* name = "log_softmax";
  const unsigned extent = dim_of(name, x).rows();
  const Expression indices = add_indices(name, *x.pg, rows, extent, IndexShape::kList);
  const Expression listed = add<MarkOp>(name, {x, indices}, 0U);
  const auto restricted = [&](const Expression& scores) {
    return map(name, "masked", scores, listed, -std::numeric_limits<float>::infinity());
  };
  // The outer mask keeps the gradient of the other rows out.
  return restricted(log_softmax(restricted(x)));
}

Expression logsumexp_dim(const Expression& x, unsigned axis) {
  return log_sum_exp("logsumexp_dim", x, axis);
}
Expression logsumexp(const std::initializer_list<Expression>& xs) { return log_sum_exp(xs); }
Expression logsumexp(const std::vector<Expression>& xs) { return log_sum_exp(xs); }

Expression pickneglogsoftmax(const Expression& x, unsigned label) {
  return cross_entropy(x, label);
}
Expression pickneglogsoftmax(const Expression& x, Pointer<const unsigned> label) {
  return cross_entropy(x, label);
}
Expression pickneglogsoftmax(const Expression& x, const std::vector<unsigned>& labels) {
  return cross_entropy(x, labels);
}
Expression pickneglogsoftmax(const Expression& x, Pointer<const std::vector<unsigned>> labels) {
  return cross_entropy(x, labels);
}

Expression sparsemax(const Expression& x) { return add<SparsemaxOp>("sparsemax", {x}); }

Expression sparsemax_loss(const Expression& x, const std::vector<unsigned>& labels) {
  return sparse_loss(x, labels);
}
Expression sparsemax_loss(const Expression& x, Pointer<const std::vector<unsigned>> labels) {
  return sparse_loss(x, labels);
}

Expression constrained_softmax(const Expression& x, const Expression& bounds) {
  return add<ConstrainedSoftmaxOp>("constrained_softmax", {x, bounds});
}

}  // namespace dynet
