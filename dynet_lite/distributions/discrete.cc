#include "dynet_lite/distributions/discrete.h"

#include <cmath>

#include "dynet_lite/ops/comparisons.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/cross_entropy.h"
#include "dynet_lite/ops/indices.h"

namespace dynet::distributions {

using namespace detail;

namespace {

/// exp(log_p) * x. An outcome that cannot happen adds nothing, even if its x is not finite.
Expression by_probability(const Expression& log_p, const Expression& x) {
  return map<math::StrongProduct>({exp(log_p), x});
}

/// The sum of term(sign) over both signs that the logit of an outcome may have.
template <class Term>
Expression over_outcomes(const Term& term) {
  const Expression of_one = term(1.F);
  return of_one + term(-1.F);
}

}  // namespace

// 2 logistic(x) - 1 is tanh(x / 2).
Expression Bernoulli::sample(const std::optional<NoiseSeed>& seed) const {
  return compose(logits, [&] {
    const Expression fixed = nobackprop(logits);
    const NoiseOrigin origin = seed ? NoiseOrigin(*seed) : NoiseOrigin(nullptr);
    const Expression drawn = random_uniform(*fixed.pg, fixed, -1, 1, origin);
    const Expression outcome = drawn < map<math::PortableTanh>(0.5F * fixed);
    return map<math::ValidChoice>({outcome, fixed}, -INFINITY);
  });
}

Expression Bernoulli::log_prob(const Expression& x) const {
  return compose(x, [&] {
    return where((x < 0.F) + (x > 1.F), -INFINITY, -map<math::LogitLoss>({logits, x}));
  });
}

Expression Bernoulli::entropy() const {
  return compose(logits, [&] {
    return over_outcomes([&](float sign) {
      const Expression log_p = log_sigmoid(sign * logits);
      return by_probability(log_p, -log_p);
    });
  });
}

Expression kl(const Bernoulli& p, const Bernoulli& q) {
  return compose(p.logits, [&] {
    return over_outcomes([&](float sign) {
      const Expression log_p = log_sigmoid(sign * p.logits);
      return by_probability(log_p, log_p - log_sigmoid(sign * q.logits));
    });
  });
}

Expression Categorical::sample(const std::optional<NoiseSeed>& seed) const {
  return random_categorical_index(logits, seed);
}

Expression Categorical::log_prob(const Indices& x) const {
  return compose(logits, [&] { return -cross_entropy(logits, x); });
}

Expression Categorical::entropy() const {
  return compose(logits, [&] {
    const Expression log_p = log_softmax(logits);
    return sum_rows(by_probability(log_p, -log_p));
  });
}

Expression kl(const Categorical& p, const Categorical& q) {
  return compose(p.logits, [&] {
    check(p.logits.dim().rows() == op_of(q.logits).dim().rows(), p.logits.dim(), " and ",
          q.logits.dim(), " differ in their outcomes; give both as many rows");
    const Expression log_p = log_softmax(p.logits);
    return sum_rows(by_probability(log_p, log_p - log_softmax(q.logits)));
  });
}

}  // namespace dynet::distributions
