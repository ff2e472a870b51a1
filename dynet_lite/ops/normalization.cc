#include "dynet_lite/ops/normalization.h"

#include "dynet_lite/ops/composing.h"

namespace dynet {

using namespace detail;

namespace {

constexpr SumOp::Axes kKept = SumOp::Axes::kKept;

Expression restore_axis(const Expression& reduced, const Expression& x, unsigned axis) {
  return regroup(reduced, collapsed(x.dim().single_batch(), AxisSet{1} << axis));
}

Expression inverse_root(const Expression& mean_square, float epsilon) {
  check(epsilon >= 0, "epsilon is ", epsilon, "; give 0 or more");
  return 1.F / sqrt(mean_square + epsilon);
}

}  // namespace

Expression detail::along_axis(const Expression& vector, const Expression& x, unsigned axis) {
  check_axis(x.dim(), axis);
  const unsigned extent = x.dim()[axis];
  check(same_axes(vector.dim(), {extent}), vector.dim(), " does not fit axis ", axis, " of ",
        x.dim(), "; give a vector of ", extent);
  return axis == 0 ? vector : regroup(vector, with_extent({1}, axis, extent));
}

// The mean is measured from the first element, so that a constant gives exactly itself. Each
// x - mean is a node of its own, which fuses with its reader and so is never stored.
Moments detail::moments_of(const Expression& x, AxisSet axes) {
  const Expression first = first_along(x, axes);
  const Expression mean = mean_over(x - first, axes, kKept) + first;
  return {mean, mean_over(square(x - mean), axes, kKept)};
}

Expression detail::normalize_channels(const Expression& x, const Moments& moments,
                                      const Expression& gain, const Expression& bias, unsigned axis,
                                      float epsilon) {
  const Expression factor =
      cmult(inverse_root(moments.variance, epsilon), along_axis(gain, x, axis));
  return cmult(x - moments.mean, factor) + along_axis(bias, x, axis);
}

Expression sum_keepdim(const Expression& x, const std::vector<unsigned>& axes, bool batch) {
  return compose(x, [&] { return sum_over(x, axis_set(x, axes, batch), kKept); });
}

Expression mean_keepdim(const Expression& x, const std::vector<unsigned>& axes, bool batch) {
  return compose(x, [&] { return mean_over(x, axis_set(x, axes, batch), kKept); });
}

Expression var_keepdim(const Expression& x, const std::vector<unsigned>& axes, bool batch) {
  return compose(x, [&] { return moments_of(x, axis_set(x, axes, batch)).variance; });
}

Expression max_keepdim(const Expression& x, unsigned axis) {
  return compose(x, [&] { return restore_axis(max_dim(x, axis), x, axis); });
}

Expression min_keepdim(const Expression& x, unsigned axis) {
  return compose(x, [&] { return restore_axis(min_dim(x, axis), x, axis); });
}

Expression logsumexp_keepdim(const Expression& x, unsigned axis) {
  return compose(x, [&] { return restore_axis(logsumexp_dim(x, axis), x, axis); });
}

Expression layer_norm(const Expression& x, const Expression& gain, const Expression& bias,
                      unsigned axis, float epsilon) {
  return compose(x, [&] {
    const auto [mean, variance] = moments_of(x, axis_set(x, {axis}, false));
    const Expression standard = cmult(x - mean, inverse_root(variance, epsilon));
    return cmult(standard, along_axis(gain, x, axis)) + along_axis(bias, x, axis);
  });
}

Expression rms_norm(const Expression& x, const Expression& gain, unsigned axis, float epsilon) {
  return compose(x, [&] {
    const Expression mean_square = mean_over(square(x), axis_set(x, {axis}, false), kKept);
    return cmult(cmult(x, inverse_root(mean_square, epsilon)), along_axis(gain, x, axis));
  });
}

Expression batch_norm(const Expression& x, const Expression& gain, const Expression& bias,
                      unsigned axis, float epsilon) {
  return compose(x, [&] {
    const Moments moments = moments_of(x, all_but(x, axis));
    return normalize_channels(x, moments, gain, bias, axis, epsilon);
  });
}

}  // namespace dynet
