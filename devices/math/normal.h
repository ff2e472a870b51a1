#pragma once

// The standard normal distribution.

#include "dynet_lite/devices/math/exponential.h"

namespace dynet::math {

inline constexpr float kHalfLogTwoPi = 0.918938533F;

template <class T>
DYNET_FORMULA T normal_density(T x) {
  return 0.398942280F * exp(-0.5F * (x * x));
}

/// The mass beyond |x| is the density times Mills's ratio, which is a fit in 1 / (1 + |x| / 4).
/// So the lower tail keeps its digits.
template <class T>
DYNET_FORMULA T normal_cdf(T x) {
  const T t = 1.F / mul_add(abs(x), T(0.25F), T(1.F));
  const T ratio = t * polynomial(t, 0.249781725F, 0.25348823F, 0.212009799F, 0.27577182F,
                                 0.0394229257F, 0.177040772F, 0.121703905F, -0.0759056274F);
  const T tail = normal_density(x) * ratio;
  return select(x > 0.F, 1.F - tail, tail);
}

}  // namespace dynet::math
