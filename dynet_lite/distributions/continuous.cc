#include "dynet_lite/distributions/continuous.h"

#include <cfloat>
#include <cmath>
#include <numbers>

#include "dynet_lite/ops/activations.h"
#include "dynet_lite/ops/comparisons.h"
#include "dynet_lite/ops/composing.h"

namespace dynet::distributions {

using namespace detail;
using math::kHalfLogTwoPi;

namespace {

using Seed = std::optional<NoiseSeed>;

constexpr float kEuler = std::numbers::egamma_v<float>;

NoiseOrigin origin_of(const Seed& seed) { return seed ? NoiseOrigin(*seed) : NoiseOrigin(nullptr); }

/// For a result that one of the parameters does not enter.
Expression spread_over(const Expression& result, const Expression& other) {
  return broadcast_to(result, broadcast_dim(result.dim(), op_of(other).dim()));
}

/// log(1 - tanh(u)^2).
Expression log_tanh_slope(const Expression& u) {
  return 2.F * (std::numbers::ln2_v<float> - u - softplus(-2.F * u));
}

}  // namespace

Expression Normal::sample(const Seed& seed) const {
  return reparameterized_normal(mean, stddev, seed);
}

Expression Normal::log_prob(const Expression& x) const {
  return compose(
      x, [&] { return -0.5F * square((x - mean) / stddev) - (log(stddev) + kHalfLogTwoPi); });
}

Expression Normal::entropy() const {
  return compose(mean, [&] { return spread_over(log(stddev) + (0.5F + kHalfLogTwoPi), mean); });
}

Expression kl(const Normal& p, const Normal& q) {
  return compose(p.mean, [&] {
    const Expression ratio = p.stddev / q.stddev;
    return 0.5F * (square(ratio) - 1.F + square((p.mean - q.mean) / q.stddev)) - log(ratio);
  });
}

Expression TanhNormal::sample(const Seed& seed) const {
  return compose(mean, [&] { return map<math::PortableTanh>(Normal{mean, stddev}.sample(seed)); });
}

TanhNormal::Sample TanhNormal::sample_with_log_prob(const Seed& seed) const {
  Sample drawn;
  drawn.log_prob = compose(mean, [&] {
    const Expression e = random_normal(*mean.pg, joint_shape(mean, stddev), 0, 1, origin_of(seed));
    const Expression u = mean + cmult(stddev, e);
    drawn.value = map<math::PortableTanh>(u);
    return -0.5F * square(e) - (log(stddev) + kHalfLogTwoPi) - log_tanh_slope(u);
  });
  return drawn;
}

Expression TanhNormal::log_prob(const Expression& x) const {
  return compose(x, [&] {
    constexpr float kBelowOne = 1 - 0x1p-24F;
    const Expression u = atanh(clamp(x, -kBelowOne, kBelowOne));
    return where(abs(x) > 1.F, -INFINITY, Normal{mean, stddev}.log_prob(u) - log_tanh_slope(u));
  });
}

Expression TanhNormal::entropy(const Seed& seed) const {
  return compose(mean, [&] {
    const Normal base{mean, stddev};
    return base.entropy() + log_tanh_slope(base.sample(seed));
  });
}

Expression kl(const TanhNormal& p, const TanhNormal& q) {
  return kl(Normal{p.mean, p.stddev}, Normal{q.mean, q.stddev});
}

Expression Gumbel::sample(const Seed& seed) const {
  return compose(location, [&] {
    const Expression shape = joint_shape(location, scale);
    return location + cmult(scale, random_gumbel(*shape.pg, shape, 0, 1, origin_of(seed)));
  });
}

Expression Gumbel::log_prob(const Expression& x) const {
  return compose(x, [&] {
    const Expression below = min(FLT_MAX, (location - x) / scale);
    return below - exp(below) - log(scale);
  });
}

Expression Gumbel::entropy() const {
  return compose(location, [&] { return spread_over(log(scale) + (1 + kEuler), location); });
}

Expression kl(const Gumbel& p, const Gumbel& q) {
  return compose(p.location, [&] {
    const Expression ratio = p.scale / q.scale;
    const Expression shift = (q.location - p.location) / q.scale;
    return kEuler * (ratio - 1.F) - log(ratio) + expm1(shift + lgamma(ratio + 1.F)) - shift;
  });
}

Expression Uniform::sample(const Seed& seed) const {
  return compose(low, [&] {
    const Expression width = high - low;
    // Rounding could pass the upper end.
    return min(high, low + cmult(width, random_uniform(*low.pg, width, 0, 1, origin_of(seed))));
  });
}

Expression Uniform::log_prob(const Expression& x) const {
  return compose(x, [&] { return where((x < low) + (x > high), -INFINITY, -entropy() + 0.F * x); });
}

Expression Uniform::entropy() const {
  return compose(low, [&] { return log(high - low); });
}

Expression kl(const Uniform& p, const Uniform& q) {
  return compose(p.low, [&] {
    return where((p.low < q.low) + (p.high > q.high), INFINITY, q.entropy() - p.entropy());
  });
}

}  // namespace dynet::distributions
