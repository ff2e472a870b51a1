#include "dynet_lite/ops/softmax.h"

#include "dynet_lite/engine/composing.h"
#include "dynet_lite/nodes/joins.h"
#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/nodes/softmax.h"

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
  return log_sum_exp(name, add<ConcatenateOp>(name, xs, axis), axis);
}

template <class Labels>
Expression cross_entropy(const Expression& x, const Labels& labels) {
  const char* name = "pickneglogsoftmax";
  const Dim& dim = dim_of(name, x);
  const Expression indices = add_indices(name, *x.pg, labels, dim.rows());
  const Expression scores = with_batch(name, x, dim_of(name, indices).bd);
  return add<SoftmaxOp>(name, {scores, indices}, SoftmaxKind::kPickNegLog);
}

}  // namespace

Expression softmax(const Expression& x, unsigned axis) {
  const char* name = "softmax";
  const Expression y =
      add<SoftmaxOp>(name, {axis_to_front(name, x, axis)}, SoftmaxKind::kProbabilities);
  const Expression restored = front_to_axis(name, y, axis);
  return axis < x.dim().nd ? restored : add<ReshapeOp>(name, {restored}, x.dim().single_batch());
}

Expression log_softmax(const Expression& x) {
  return add<SoftmaxOp>("log_softmax", {x}, SoftmaxKind::kLogProbabilities);
}

Expression logsumexp_dim(const Expression& x, unsigned axis) {
  return log_sum_exp("logsumexp_dim", x, axis);
}
Expression logsumexp(const std::initializer_list<Expression>& xs) { return log_sum_exp(xs); }
Expression logsumexp(const std::vector<Expression>& xs) { return log_sum_exp(xs); }

Expression pickneglogsoftmax(const Expression& x, unsigned label) {
  return cross_entropy(x, label);
}
Expression pickneglogsoftmax(const Expression& x, const unsigned* label) {
  return cross_entropy(x, label);
}
Expression pickneglogsoftmax(const Expression& x, const std::vector<unsigned>& labels) {
  return cross_entropy(x, labels);
}
Expression pickneglogsoftmax(const Expression& x, const std::vector<unsigned>* labels) {
  return cross_entropy(x, labels);
}

}  // namespace dynet
