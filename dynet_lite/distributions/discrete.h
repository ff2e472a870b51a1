#pragma once

#include "dynet_lite/ops/random.h"

namespace dynet::distributions {

/// For each element, 1 with probability logistic(logits), and else 0.
struct Bernoulli {
  /// A draw, which has no gradient. It is NaN where the logit is.
  Expression sample(const std::optional<NoiseSeed>& seed = {}) const;
  /// The logarithm of the probability of each element of x, which is 0 or 1.
  Expression log_prob(const Expression& x) const;
  /// The entropy of each element.
  Expression entropy() const;

  Expression logits;
};

/// For each column of the logits, one of its rows, with the probabilities of the softmax.
struct Categorical {
  /// An index expression with a draw for each column.
  Expression sample(const std::optional<NoiseSeed>& seed = {}) const;
  /// The logarithm of the probability of an index for each column.
  Expression log_prob(const detail::Indices& x) const;
  /// The entropy of each column.
  Expression entropy() const;

  /// Minus infinity rules a row out.
  Expression logits;
};

/// The Kullback-Leibler divergence of one Bernoulli distribution from another.
Expression kl(const Bernoulli& p, const Bernoulli& q);
/// The Kullback-Leibler divergence of one categorical distribution from another, for each column.
Expression kl(const Categorical& p, const Categorical& q);

}  // namespace dynet::distributions
