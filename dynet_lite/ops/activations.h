#pragma once

// Functions of each element that DyNet lacks.

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// x times the standard normal distribution function of x, for each element.
Expression gelu(const Expression& x);
/// The approximation of `gelu` by tanh that GPT-2 uses, for each element.
Expression gelu_tanh(const Expression& x);
/// log(1 + exp(x)) for each element, without overflow.
Expression softplus(const Expression& x);
/// x where it is positive, and elsewhere `slope` times x.
Expression leaky_relu(const Expression& x, float slope = 0.01F);
/// log(1 + x) for each element, accurate near 0 too.
Expression log1p(const Expression& x);
/// exp(x) - 1 for each element, accurate near 0 too.
Expression expm1(const Expression& x);
/// The derivative of `lgamma`, for each element.
Expression digamma(const Expression& x);

}  // namespace dynet
