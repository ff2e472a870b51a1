#pragma once

#include "dynet_lite/ops/random.h"

namespace dynet {

/// For each element, a draw from the Gamma distribution of that concentration and of rate 1. It has
/// a first derivative. It is NaN unless the concentration is finite and above 0.
Expression random_gamma(const Expression& concentration, const std::optional<NoiseSeed>& seed = {});
/// For each element of a and b, which broadcast, a draw from the Beta distribution. It has first
/// derivatives. It is NaN unless both are finite and above 0.
Expression random_beta(const Expression& a, const Expression& b,
                       const std::optional<NoiseSeed>& seed = {});

}  // namespace dynet
