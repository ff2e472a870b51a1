#include "dynet_lite/ops/moments.h"

#include "dynet_lite/ops/composing.h"

namespace dynet {

using namespace detail;

namespace {

using Axes = SumOp::Axes;

Expression power(const Expression& x, unsigned order) {
  if (order == 1) return x;
  if (order <= 3) return order == 2 ? square(x) : cube(x);
  return map<math::IntegerPower>(x, static_cast<float>(order));
}

/// One factor of each term is divided first, since a power may overflow where its mean does not.
Expression moment(const Expression& x, AxisSet axes, unsigned order, unsigned count = 0) {
  check(order >= 1, "the order is 0; give 1 or more");
  const Expression first = count == 0 ? x : x / static_cast<float>(count);
  const SumOp::Result result = count == 0 ? SumOp::Result::kMean : SumOp::Result::kSum;
  if (order == 1) return add<SumOp>(first, axes, result, Axes::kDropped);
  return add<SumOp>({first, power(x, order - 1)}, axes, result, Axes::kDropped);
}

/// x minus its mean. It is measured from its first element, so that the mean's rounding is small
/// beside the spread however far x lies from 0, and a constant gives exactly 0.
Expression centered(const Expression& x, AxisSet axes) {
  const Expression offsets = x - first_along(x, axes);
  return offsets - mean_over(offsets, axes, Axes::kKept);
}

Expression mean_square(const Expression& x, AxisSet axes) {
  return mean_over(square(x), axes, Axes::kKept);
}

/// The variance of `count` terms among which padding of zeros is strewn. Which zeros are terms does
/// not matter, only how many.
Expression padded_variance(const Expression& x, AxisSet axes, float count) {
  const auto total = [&](const Expression& y) { return sum_over(y, axes, Axes::kKept); };
  const Expression fixed = nobackprop(x);
  const Expression nonzero = map<math::Masked>({ones(*x.pg, {1}, x.device()), fixed}, 0.F);
  const Expression zero_terms = count - total(nonzero);
  const auto mean_minus = [&](const Expression& guess) {
    return (total(cmult(fixed - guess, nonzero)) - cmult(zero_terms, guess)) / count;
  };
  const Expression rough = total(fixed) / count;
  const Expression mean = rough + mean_minus(rough);
  const Expression squares = square(x - mean - mean_minus(mean));
  // The zeros' squares cancel here and are counted apart, but they keep their gradient.
  const Expression others = total(squares - cmult(nobackprop(squares), 1.F - nonzero));
  // The mean is held fixed above. Its movement is 0, and shows only in the second derivative.
  const Expression movement = total(x - fixed) / count;
  return (others + cmult(zero_terms, square(mean))) / count - square(movement);
}

Expression deviation(const Expression& x, AxisSet axes, unsigned count = 0) {
  const Expression unit = scale_of(x, axes);
  const Expression scaled = cdiv(x, unit);
  const Expression variance = count == 0 ? mean_square(centered(scaled, axes), axes)
                                         : padded_variance(scaled, axes, static_cast<float>(count));
  return squeeze(cmult(map<math::SafeSqrt>(variance), unit), axes);
}

}  // namespace

Expression moment_elems(const Expression& x, unsigned order) {
  return compose(x, [&] { return moment(x, kAllButBatch, order); });
}

Expression moment_batches(const Expression& x, unsigned order) {
  return compose(x, [&] { return moment(x, kBatchOnly, order); });
}

Expression moment_dim(const Expression& x, const std::vector<unsigned>& axes, unsigned order,
                      bool batch, unsigned count) {
  return compose(x, [&] { return moment(x, axis_set(x, axes, batch), order, count); });
}

Expression std_elems(const Expression& x) {
  return compose(x, [&] { return deviation(x, kAllButBatch); });
}

Expression std_batches(const Expression& x) {
  return compose(x, [&] { return deviation(x, kBatchOnly); });
}

Expression std_dim(const Expression& x, const std::vector<unsigned>& axes, bool batch,
                   unsigned count) {
  return compose(x, [&] { return deviation(x, axis_set(x, axes, batch), count); });
}

Expression layer_norm(const Expression& x, const Expression& gain, const Expression& bias) {
  return compose(x, [&] {
    const Expression unit = scale_of(x, kAllButBatch);
    const Expression offsets = centered(cdiv(x, unit), kAllButBatch);
    const Expression spread = map<math::SafeSqrt>(mean_square(offsets, kAllButBatch));
    const Expression divisor = cdiv(cmult(spread, unit) + 1e-8F, unit);
    return cmult(gain, cdiv(offsets, divisor)) + bias;
  });
}

Expression weight_norm(const Expression& w, const Expression& gain) {
  return compose(w, [&] {
    check(gain.dim().batch_size() == 1, "the gain ", gain.dim(),
          " is not a scalar; give it the shape {1}");
    check_batches(w, gain);
    const Expression scaled = cdiv(w, scale_of(w, kAllButBatch));
    return cmult(regroup(gain, {1}), cdiv(scaled, norm_of(scaled)));
  });
}

}  // namespace dynet
