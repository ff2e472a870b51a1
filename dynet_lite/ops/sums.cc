#include "dynet_lite/ops/sums.h"

#include "dynet_lite/nodes/joins.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/pullback.h"

namespace dynet {

using namespace detail;

namespace {

Expression add_all(Span<Expression> xs) {
  // A few terms are better as additions, which fuse with their neighbours.
  constexpr size_t kFewTerms = 4;
  // Very many are summed by halves, so that rounding does not pile up.
  constexpr size_t kMostTerms = 1024;
  if (xs.size() > kMostTerms) {
    const size_t half = xs.size() / 2;
    const Expression front = add_all({xs.data(), half});
    return map_alike<math::Add>(front, add_all({xs.data() + half, xs.size() - half}));
  }
  if (xs.size() < 2 || xs.size() > kFewTerms) return add<AddAllOp>(xs);
  Expression total = xs[0];
  for (size_t i = 1; i < xs.size(); ++i) total = map_alike<math::Add>(total, xs[i]);
  // The first term says how many trailing axes of 1 there are, as in DyNet.
  return with_dim(total, with_extent(xs[0].dim(), kBatchAxis, total.dim().bd));
}

}  // namespace

Expression sum(const std::initializer_list<Expression>& xs) {
  return compose(xs, [&] { return add_all(xs); });
}

Expression sum(const std::vector<Expression>& xs) {
  return compose(xs, [&] { return add_all(xs); });
}

Expression average(const std::initializer_list<Expression>& xs) {
  return compose(xs, [&] { return add_all(xs) / static_cast<float>(xs.size()); });
}

Expression average(const std::vector<Expression>& xs) {
  return compose(xs, [&] { return add_all(xs) / static_cast<float>(xs.size()); });
}

Expression sum_elems(const Expression& x) { return sum_over(x, kAllButBatch); }
Expression mean_elems(const Expression& x) { return mean_over(x, kAllButBatch); }
Expression sum_batches(const Expression& x) { return sum_over(x, kBatchOnly); }
Expression mean_batches(const Expression& x) { return mean_over(x, kBatchOnly); }
Expression sum_rows(const Expression& x) { return sum_over(x, AxisSet{0b01}); }
Expression sum_cols(const Expression& x) { return sum_over(x, AxisSet{0b10}); }
Expression average_cols(const Expression& x) { return mean_over(x, AxisSet{0b10}); }

Expression sum_dim(const Expression& x, const std::vector<unsigned>& axes, bool batch) {
  return compose(x, [&] { return sum_over(x, axis_set(x, axes, batch)); });
}

Expression mean_dim(const Expression& x, const std::vector<unsigned>& axes, bool batch,
                    unsigned count) {
  return compose(x, [&] { return moment_dim(x, axes, 1, batch, count); });
}

Expression cumsum(const Expression& x, unsigned axis) {
  return add<CumulativeSumOp>(x, axis, false);
}

Expression dot_product(const Expression& x, const Expression& y) {
  return compose(x, [&] { return sum_elems(map_alike<math::Multiply>(x, y)); });
}

Expression squared_norm(const Expression& x) {
  return compose(x, [&] { return sum_elems(square(x)); });
}

Expression l2_norm(const Expression& x) {
  return compose(x, [&] {
    const Expression unit = scale_of(x, kAllButBatch);
    return squeeze(cmult(norm_of(cdiv(x, unit)), unit), kAllButBatch);
  });
}

Expression squared_distance(const Expression& x, const Expression& y) {
  return compose(x, [&] { return squared_norm(map_alike<math::Subtract>(x, y)); });
}

Expression l1_distance(const Expression& x, const Expression& y) {
  return compose(x, [&] { return sum_elems(abs(map_alike<math::Subtract>(x, y))); });
}

void detail::pull_back(const CumulativeSumOp& op, Pullback& at) {
  at.give(0, add<CumulativeSumOp>(at.dy, op.axis(), !op.is_reversed()));
}

}  // namespace dynet
