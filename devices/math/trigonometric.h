#pragma once

// The sine and the cosine, within 3 ULP.

#include "dynet_lite/devices/math/scalar.h"

namespace dynet::math {

/// Up to this size, an angle has few enough quarter turns for `sine_after_turns`.
inline constexpr float kLargestReducedAngle = 4096.F;

/// sin(x + quarters * pi / 2), for x from 0 to kLargestReducedAngle.
template <class T>
DYNET_FORMULA T sine_after_turns(T x, uint32_t quarters) {
  constexpr float kRounder = 12582912.F;
  const T shifted = mul_add(x, T(0.636619772F), T(kRounder));
  const T n = shifted - kRounder;
  // pi / 2 in four parts. The first three have so few bits that their products with n are exact.
  const T coarse = mul_add(n, T(0x1.2aep-18F), mul_add(n, T(-0x1.922p0F), x));
  const T r = mul_add(n, T(-0x1.184698p-44F), mul_add(n, T(0x1.deap-31F), coarse));
  const T square = r * r;
  const T sine =
      mul_add(r * square, polynomial(square, -0.166666545F, 0.00833215054F, -0.000195138702F), r);
  const T cosine = polynomial(square, 1.F, -0.5F, 0.0416666454F, -0.00138873024F, 2.44315429e-05F);
  const auto quadrant = bits_of(shifted) + quarters;
  const T value = select(from_signed(quadrant & 1U) == 0.F, sine, cosine);
  return from_bits(bits_of(value) ^ ((quadrant << 30) & kSignBit));
}

/// `near` where the angle is small enough for it, and else what the C library gives.
template <class T, class Exact>
DYNET_FORMULA T unless_huge(T x, T near, const Exact& exact) {
  if (!any_below(-abs(x), -kLargestReducedAngle)) return near;
  return select(abs(x) > kLargestReducedAngle, lane_by_lane(x, exact), near);
}

template <class T>
DYNET_FORMULA T sine(T x) {
  const T near = from_bits(bits_of(sine_after_turns(abs(x), 0)) ^ (bits_of(x) & kSignBit));
  return unless_huge(x, near, [](float angle) { return ::sinf(angle); });
}

template <class T>
DYNET_FORMULA T cosine(T x) {
  return unless_huge(x, sine_after_turns(abs(x), 1), [](float angle) { return ::cosf(angle); });
}

}  // namespace dynet::math
