#include "dynet_lite/ops/moments.h"

#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/elementwise.h"
#include "dynet_lite/ops/inputs.h"

namespace dynet {

using namespace detail;

namespace {

using Axes = SumOp::Axes;

Expression power(const char* name, const Expression& x, unsigned order) {
  if (order == 1) return x;
  if (order <= 3) return map(name, order == 2 ? "square" : "cube", x);
  return map(name, "whole_power", x, static_cast<float>(order));
}

/// One factor of each term is divided first, since a power may overflow where its mean does not.
Expression moment(const char* name, const Expression& x, AxisSet axes, unsigned order,
                  unsigned count = 0) {
  require(order >= 1, name, ": the order is 0; give 1 or more");
  workspace_of(name, x);
  const Expression first = count == 0 ? x : x / static_cast<float>(count);
  const SumOp::Result result = count == 0 ? SumOp::Result::kMean : SumOp::Result::kSum;
  if (order == 1) return add<SumOp>(name, {first}, axes, result, Axes::kDropped);
  return add<SumOp>(name, {first, power(name, x, order - 1)}, axes, result, Axes::kDropped);
}

/// x minus its mean. It is measured from its first element, so that the mean's rounding is small
/// beside the spread however far x lies from 0, and a constant gives exactly 0.
Expression centered(const char* name, const Expression& x, AxisSet axes) {
  StridedSliceOp::Ranges first;
  for (unsigned axis = 0; axis <= kBatchAxis; ++axis) first[axis].end = axes >> axis & 1;
  const Expression offsets = x - add<StridedSliceOp>(name, {nobackprop(x)}, first);
  return offsets - mean_over(name, offsets, axes, Axes::kKept);
}

Expression mean_square(const char* name, const Expression& x, AxisSet axes) {
  return mean_over(name, square(x), axes, Axes::kKept);
}

/// The variance of `count` terms among which padding of zeros is strewn. Which zeros are terms does
/// not matter, only how many. The variance is at its least about the mean, so no gradient need
/// flow through that.
Expression padded_variance(const char* name, const Expression& x, AxisSet axes, float count) {
  const auto total = [&](const Expression& y) { return sum_over(name, y, axes, Axes::kKept); };
  const Expression fixed = nobackprop(x);
  const Expression nonzero = map(name, "masked", ones(*x.pg, {1}, x.device()), fixed, 0.F);
  const Expression zero_terms = count - total(nonzero);
  const auto mean_minus = [&](const Expression& guess) {
    return (total(cmult(fixed - guess, nonzero)) - cmult(zero_terms, guess)) / count;
  };
  const Expression rough = total(fixed) / count;
  const Expression mean = rough + mean_minus(rough);
  const Expression squares = square(x - mean - mean_minus(mean));
  // The zeros' squares cancel here and are counted apart, but they keep their gradient.
  const Expression others = total(squares - cmult(nobackprop(squares), 1.F - nonzero));
  return (others + cmult(zero_terms, square(mean))) / count;
}

Expression deviation(const char* name, const Expression& x, AxisSet axes, unsigned count = 0) {
  const Expression unit = unit_of(name, x, axes);
  const Expression scaled = cdiv(x, unit);
  const Expression variance = count == 0
                                  ? mean_square(name, centered(name, scaled, axes), axes)
                                  : padded_variance(name, scaled, axes, static_cast<float>(count));
  return drop_axes(name, cmult(map(name, "root_of_squares", variance), unit), axes);
}

}  // namespace

Expression moment_elems(const Expression& x, unsigned order) {
  return moment("moment_elems", x, kAllButBatch, order);
}
Expression moment_batches(const Expression& x, unsigned order) {
  return moment("moment_batches", x, kBatchOnly, order);
}
Expression moment_dim(const Expression& x, const std::vector<unsigned>& axes, unsigned order,
                      bool batch, unsigned count) {
  return moment("moment_dim", x, axis_set("moment_dim", x, axes, batch), order, count);
}

Expression std_elems(const Expression& x) { return deviation("std_elems", x, kAllButBatch); }
Expression std_batches(const Expression& x) { return deviation("std_batches", x, kBatchOnly); }
Expression std_dim(const Expression& x, const std::vector<unsigned>& axes, bool batch,
                   unsigned count) {
  return deviation("std_dim", x, axis_set("std_dim", x, axes, batch), count);
}

Expression layer_norm(const Expression& x, const Expression& gain, const Expression& bias) {
  const char* name = "layer_norm";
  const Expression unit = unit_of(name, x, kAllButBatch);
  const Expression offsets = centered(name, cdiv(x, unit), kAllButBatch);
  const Expression spread = map(name, "root_of_squares", mean_square(name, offsets, kAllButBatch));
  const Expression divisor = cdiv(cmult(spread, unit) + 1e-8F, unit);
  return map(name, "add", map(name, "cmult", gain, cdiv(offsets, divisor)), bias);
}

Expression weight_norm(const Expression& w, const Expression& gain) {
  const char* name = "weight_norm";
  require(dim_of(name, gain).batch_size() == 1, name, ": the gain ", gain.dim(),
          " is not a scalar; give it the shape {1}");
  check_batches(name, w, gain);
  const Expression scaled = cdiv(w, unit_of(name, w, kAllButBatch));
  return map(name, "cmult", regroup(name, gain, {1}), cdiv(scaled, length_of(name, scaled)));
}

}  // namespace dynet
