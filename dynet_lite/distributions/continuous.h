#pragma once

// A distribution is a struct of expressions, which broadcast, and it stands for one independent
// variable for each of their elements. So each function gives a value for each element.

#include "dynet_lite/ops/random.h"

namespace dynet::distributions {

/// The normal distribution.
struct Normal {
  /// A reparameterised draw: the gradient reaches both parameters.
  Expression sample(const std::optional<NoiseSeed>& seed = {}) const;
  /// The logarithm of the density at x.
  Expression log_prob(const Expression& x) const;
  /// The differential entropy.
  Expression entropy() const;

  Expression mean, stddev;
};

/// The distribution of tanh(u) for a normal u, as soft actor-critic uses it.
struct TanhNormal {
  /// A draw, and the logarithm of its density.
  struct Sample {
    Expression value, log_prob;
  };

  /// A reparameterised draw, from -1 to 1.
  Expression sample(const std::optional<NoiseSeed>& seed = {}) const;
  /// A reparameterised draw with its log_prob, which stays exact where tanh rounds to 1.
  Sample sample_with_log_prob(const std::optional<NoiseSeed>& seed = {}) const;
  /// The logarithm of the density at x. It takes 1 and -1 for the nearest floats inside.
  Expression log_prob(const Expression& x) const;
  /// An unbiased estimate of the differential entropy, from one draw. It has no closed form.
  Expression entropy(const std::optional<NoiseSeed>& seed = {}) const;

  /// Of u.
  Expression mean, stddev;
};

/// The Gumbel distribution of maxima.
struct Gumbel {
  /// A reparameterised draw.
  Expression sample(const std::optional<NoiseSeed>& seed = {}) const;
  /// The logarithm of the density at x.
  Expression log_prob(const Expression& x) const;
  /// The differential entropy.
  Expression entropy() const;

  Expression location, scale;
};

/// The uniform distribution from `low` to `high`.
struct Uniform {
  /// A reparameterised draw.
  Expression sample(const std::optional<NoiseSeed>& seed = {}) const;
  /// The logarithm of the density at x. Both ends count as inside.
  Expression log_prob(const Expression& x) const;
  /// The differential entropy.
  Expression entropy() const;

  Expression low, high;
};

/// The Gamma distribution, whose mean is concentration / rate.
struct Gamma {
  /// A draw with an implicit reparameterisation, which gives first derivatives.
  Expression sample(const std::optional<NoiseSeed>& seed = {}) const;
  /// The logarithm of the density at x.
  Expression log_prob(const Expression& x) const;
  /// The differential entropy.
  Expression entropy() const;

  Expression concentration, rate;
};

/// The Beta distribution, whose mean is a / (a + b).
struct Beta {
  /// A draw with an implicit reparameterisation, which gives first derivatives.
  Expression sample(const std::optional<NoiseSeed>& seed = {}) const;
  /// The logarithm of the density at x.
  Expression log_prob(const Expression& x) const;
  /// The differential entropy.
  Expression entropy() const;

  Expression a, b;
};

/// The Kullback-Leibler divergence of one normal distribution from another.
Expression kl(const Normal& p, const Normal& q);
/// The Kullback-Leibler divergence of one squashed normal distribution from another.
Expression kl(const TanhNormal& p, const TanhNormal& q);
/// The Kullback-Leibler divergence of one Gumbel distribution from another.
Expression kl(const Gumbel& p, const Gumbel& q);
/// The Kullback-Leibler divergence of one uniform distribution from another. It is infinite unless
/// q covers p.
Expression kl(const Uniform& p, const Uniform& q);
/// The Kullback-Leibler divergence of one Gamma distribution from another.
Expression kl(const Gamma& p, const Gamma& q);
/// The Kullback-Leibler divergence of one Beta distribution from another.
Expression kl(const Beta& p, const Beta& q);

}  // namespace dynet::distributions
