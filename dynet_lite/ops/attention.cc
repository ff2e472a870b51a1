#include "dynet_lite/ops/attention.h"

#include <cmath>

#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/ops/composing.h"

namespace dynet {

using namespace detail;

namespace {

/// `stack` with matrices of that size.
Dim with_matrices(const Dim& stack, unsigned rows, unsigned columns) {
  return with_extent(with_extent(stack, 0, rows), 1, columns);
}

/// {features,positions} as {features of a head,heads,positions}.
Expression split_heads(const Expression& x, unsigned heads) {
  const Dim dim = x.dim();
  check(dim.truncate().nd <= 2, dim, " is not a sequence; reshape it to {features,positions}");
  check(heads > 0 && dim.rows() % heads == 0, "the features of ", dim, " do not split into ", heads,
        " heads; use a divisor of ", dim.rows());
  return regroup(x, {dim.rows() / heads, heads, dim.cols()});
}

Expression causal_mask(const Expression& scores) {
  const size_t keys = scores.dim().rows();
  const size_t queries = scores.dim().cols();
  float* mask = scores.workspace->tape.data.floats(keys * queries);
  for (size_t query = 0; query < queries; ++query) {
    for (size_t key = 0; key < keys; ++key)
      mask[query * keys + key] = key + queries <= query + keys ? 0 : -INFINITY;
  }
  const Dim dim({scores.dim().rows(), scores.dim().cols()});
  return add_leaf<StoredOp>(*scores.pg, mask, dim, scores.device());
}

}  // namespace

Expression matmul(const Expression& a, const Expression& b) {
  return compose(a, [&] {
    const Dim left = a.dim();
    const Dim right = op_of(b).dim();
    check(left.cols() == right.rows(), left, " cannot multiply ", right,
          "; give the first as many columns as the second has rows");
    if (left.nd <= 2 && right.nd <= 2) return a * b;
    const Dim stack = broadcast_dim(with_matrices(left, 1, 1), with_matrices(right, 1, 1));
    const Dim result = with_matrices(stack, left.rows(), right.cols());
    checked_size(result);
    // The matrices of a stack become the examples of a minibatch.
    const auto flat = [&](const Expression& x) {
      add<FixedShapeOp>(x, x.dim());
      const Dim matrix({x.dim().rows(), x.dim().cols()});
      if (x.dim().size() == matrix.size()) return with_dim(x, matrix);
      const Expression all = broadcast_to(x, with_matrices(stack, matrix.rows(), matrix.cols()));
      return reshape(all, with_extent(matrix, kBatchAxis, stack.size()));
    };
    const Expression first = flat(a);
    return reshape(first * flat(b), result);
  });
}

Expression attention(const Expression& queries, const Expression& keys, const Expression& values,
                     const AttentionOptions& options) {
  return compose(queries, [&] {
    check(op_of(keys).dim().rows() == queries.dim().rows(), "the queries ", queries.dim(),
          " and the keys ", keys.dim(), " differ in their features; give both as many");
    check(op_of(values).dim().cols() == keys.dim().cols(), "the keys ", keys.dim(),
          " and the values ", values.dim(), " differ in length; give a value for each key");
    common_batch({queries.dim(), keys.dim(), values.dim()});
    const std::vector<unsigned> heads_last = {0, 2, 1};
    const Expression q = transpose(split_heads(queries, options.heads), heads_last);
    const Expression k = transpose(split_heads(keys, options.heads), {2, 0, 1});
    const Expression v = transpose(split_heads(values, options.heads), heads_last);

    Expression scores = matmul(k, q * (1 / std::sqrt(static_cast<float>(q.dim().rows()))));
    const Dim dim = scores.dim();
    if (options.causal) scores += causal_mask(scores);
    if (options.mask.pg != nullptr) {
      scores += options.mask;
      check(same_axes(scores.dim(), dim), "the mask ", options.mask.dim(),
            " is larger than the scores ", dim, "; make it {keys,queries}");
    }
    Expression weights = softmax(scores);
    if (options.dropout != 0) weights = dropout(weights, options.dropout);
    const Expression mixed = transpose(matmul(v, weights), heads_last);
    return regroup(mixed, {values.dim().rows(), dim.cols()});
  });
}

}  // namespace dynet
