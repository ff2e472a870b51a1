// The textbook formulas subtract terms of the size a log a, which leaves no digits at a large
// concentration a. Here those terms are cancelled on paper, by Stirling's formula.

#include <cmath>

#include "dynet_lite/distributions/continuous.h"
#include "dynet_lite/ops/activations.h"
#include "dynet_lite/ops/comparisons.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/gamma.h"

namespace dynet::distributions {

using namespace detail;

namespace {

/// From here on, two terms of an asymptotic series give all the digits.
constexpr float kAsymptotic = 12;

/// lgamma(a) - (a log a - a).
Expression lgamma_rest(const Expression& a) {
  const Expression series =
      math::kHalfLogTwoPi - 0.5F * log(a) + (1.F / 12 - (1.F / 360) / square(a)) / a;
  return where(a < kAsymptotic, lgamma(a) - cmult(a, log(a) - 1.F), series);
}

/// digamma(a) - log a.
Expression digamma_rest(const Expression& a) {
  const Expression series = (-0.5F - (1.F / 12 - (1.F / 120) / square(a)) / a) / a;
  return where(a < kAsymptotic, digamma(a) - log(a), series);
}

/// For t = x * rate / a: log t, and a (t - 1). Near 1 both come from one rounded t, so that its
/// error cancels between them.
struct RatioToMean {
  RatioToMean(const Expression& x, const Expression& rate, const Expression& a) {
    const Expression t = cmult(x, rate / a);
    const Expression is_near = abs(t - 1.F) < 0.5F;
    logarithm = where(is_near, log(t), log(x) + log(rate / a));
    excess = where(is_near, cmult(a, t - 1.F), cmult(x, rate) - a);
  }

  Expression logarithm, excess;
};

Expression gamma_log_density(const Expression& a, const Expression& rate, const Expression& x) {
  const RatioToMean t(x, rate, a);
  // With a of 1 it is 0, even at an x of 0.
  const Expression power = map<math::StrongProduct>({a - 1.F, t.logarithm});
  return power - t.excess + (log(rate / a) - lgamma_rest(a));
}

/// Of rate 1, less log a.
Expression entropy_rest(const Expression& a) {
  return lgamma_rest(a) + cmult(1.F - a, digamma_rest(a));
}

/// The divergence of two Gamma distributions of one mean.
Expression shape_divergence(const Expression& a, const Expression& b) {
  return cmult(a - b, digamma_rest(a)) + (lgamma_rest(b) - lgamma_rest(a));
}

/// That of Gamma(a, 1) from Gamma(b, rate).
Expression gamma_divergence(const Expression& a, const Expression& b, const Expression& rate) {
  const RatioToMean t(a, rate, b);
  return t.excess - cmult(b, t.logarithm) + shape_divergence(a, b);
}

}  // namespace

Expression Gamma::sample(const std::optional<NoiseSeed>& seed) const {
  return compose(concentration, [&] {
    const Dim dim = broadcast_dim(concentration.dim(), op_of(rate).dim());
    const Expression standard = random_gamma(broadcast_to(concentration, dim), seed);
    // A sample of 0 would have no finite log_prob.
    const Expression drawn = standard / rate;
    return where(drawn == 0.F, math::kSmallestNormal, drawn);
  });
}

Expression Gamma::log_prob(const Expression& x) const {
  return compose(
      x, [&] { return where(x < 0.F, -INFINITY, gamma_log_density(concentration, rate, x)); });
}

Expression Gamma::entropy() const {
  return compose(rate, [&] { return entropy_rest(concentration) + log(concentration / rate); });
}

Expression kl(const Gamma& p, const Gamma& q) {
  return compose(
      p.rate, [&] { return gamma_divergence(p.concentration, q.concentration, q.rate / p.rate); });
}

Expression Beta::sample(const std::optional<NoiseSeed>& seed) const {
  return random_beta(a, b, seed);
}

// x and 1 - x are two Gamma variables, given that their sum is 1.
Expression Beta::log_prob(const Expression& x) const {
  return compose(x, [&] {
    const Expression total = a + b;
    const Expression joint = gamma_log_density(a, total, x) + gamma_log_density(b, total, 1.F - x);
    return where((x < 0.F) + (x > 1.F), -INFINITY, joint + lgamma_rest(total));
  });
}

Expression Beta::entropy() const {
  return compose(a, [&] {
    const Expression total = a + b;
    const Expression of_parts = entropy_rest(a) + log(a / total) + entropy_rest(b) + log(b / total);
    return of_parts - entropy_rest(total) - digamma_rest(total);
  });
}

Expression kl(const Beta& p, const Beta& q) {
  return compose(p.a, [&] {
    const Expression p_total = p.a + p.b;
    const Expression q_total = q.a + q.b;
    const Expression rate = q_total / p_total;
    return gamma_divergence(p.a, q.a, rate) + gamma_divergence(p.b, q.b, rate) -
           shape_divergence(p_total, q_total);
  });
}

}  // namespace dynet::distributions
