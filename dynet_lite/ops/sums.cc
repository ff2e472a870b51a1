#include "dynet_lite/ops/sums.h"

#include "dynet_lite/nodes/joins.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/elementwise.h"

namespace dynet {

using namespace detail;

namespace {

Expression add_all(const char* name, Span<Expression> xs) {
  // A few terms are better as additions, which fuse with their neighbours.
  constexpr size_t kFewTerms = 4;
  // Very many are summed by halves, so that rounding does not pile up.
  constexpr size_t kMostTerms = 1024;
  if (xs.size() > kMostTerms) {
    const size_t half = xs.size() / 2;
    const Expression front = add_all(name, {xs.data(), half});
    return map_alike(name, "add", front, add_all(name, {xs.data() + half, xs.size() - half}));
  }
  if (xs.size() < 2 || xs.size() > kFewTerms) return add<AddAllOp>(name, xs);
  Expression total = xs[0];
  for (size_t i = 1; i < xs.size(); ++i) total = map_alike(name, "add", total, xs[i]);
  return total;
}

Expression sum_of_squares(const char* name, const Expression& x) {
  return sum_over(name, map(name, "square", x), kAllButBatch);
}

}  // namespace

Expression sum(const std::initializer_list<Expression>& xs) { return add_all("sum", xs); }
Expression sum(const std::vector<Expression>& xs) { return add_all("sum", xs); }
Expression average(const std::initializer_list<Expression>& xs) {
  return add_all("average", xs) / static_cast<float>(xs.size());
}
Expression average(const std::vector<Expression>& xs) {
  return add_all("average", xs) / static_cast<float>(xs.size());
}

Expression sum_elems(const Expression& x) { return sum_over("sum_elems", x, kAllButBatch); }
Expression mean_elems(const Expression& x) { return mean_over("mean_elems", x, kAllButBatch); }
Expression sum_batches(const Expression& x) { return sum_over("sum_batches", x, kBatchOnly); }
Expression mean_batches(const Expression& x) { return mean_over("mean_batches", x, kBatchOnly); }
Expression sum_rows(const Expression& x) { return sum_over("sum_rows", x, AxisSet{0b01}); }
Expression sum_cols(const Expression& x) { return sum_over("sum_cols", x, AxisSet{0b10}); }
Expression average_cols(const Expression& x) { return mean_over("average_cols", x, AxisSet{0b10}); }

Expression sum_dim(const Expression& x, const std::vector<unsigned>& axes, bool batch) {
  return sum_over("sum_dim", x, axis_set("sum_dim", x, axes, batch));
}

Expression mean_dim(const Expression& x, const std::vector<unsigned>& axes, bool batch,
                    unsigned count) {
  const AxisSet set = axis_set("mean_dim", x, axes, batch);
  return count == 0 ? mean_over("mean_dim", x, set)
                    : sum_over("mean_dim", x / static_cast<float>(count), set);
}

Expression cumsum(const Expression& x, unsigned axis) {
  return add<CumulativeSumOp>("cumsum", {x}, axis);
}

Expression dot_product(const Expression& x, const Expression& y) {
  return sum_over("dot_product", map_alike("dot_product", "cmult", x, y), kAllButBatch);
}

Expression squared_norm(const Expression& x) { return sum_of_squares("squared_norm", x); }

Expression l2_norm(const Expression& x) {
  const char* name = "l2_norm";
  const Expression unit = unit_of(name, x, kAllButBatch);
  return drop_axes(name, cmult(length_of(name, cdiv(x, unit)), unit), kAllButBatch);
}

Expression squared_distance(const Expression& x, const Expression& y) {
  return sum_of_squares("squared_distance", map_alike("squared_distance", "subtract", x, y));
}

Expression l1_distance(const Expression& x, const Expression& y) {
  return sum_over("l1_distance", abs(map_alike("l1_distance", "subtract", x, y)), kAllButBatch);
}

}  // namespace dynet
