#pragma once

// exp, log and their relatives, without branches. The polynomials are minimax fits of relative
// error. The bounds in ULPs hold wherever the result is a normal float.

#include "dynet_lite/devices/math/scalar.h"

namespace dynet::math {

// ln 2 in two parts. The first has few enough bits that its product with an exponent is exact.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = -2.12194440e-4F;
inline constexpr float kLog2E = 1.44269504F;

/// expm1(s * r) / s, for s * r within ln 2 / 2 of 0. The scale is a power of two, so it is exact.
template <int kScale, class T>
DYNET_FORMULA T scaled_expm1_near_zero(T r) {
  constexpr float s = kScale;
  const T tail = polynomial(r, 0.49999997F * s, 0.166665465F * s * s, 0.0416674353F * s * s * s,
                            0.00836627278F * s * s * s * s, 0.00138707075F * s * s * s * s * s);
  return mul_add(r * r, tail, r);
}

/// exp(x) = 2 * half_power * (1 + fraction). Half of the power of two stays finite up to the
/// overflow of exp, and is 0 from about where exp underflows.
template <class T>
struct ExpParts {
  T half_power;
  T fraction;
};

/// For x from -87.6 to 89.
template <class T>
DYNET_FORMULA ExpParts<T> exp_parts(T x) {
  // Adding 1.5 * 2^23 rounds to an integer in the low bits; 126 more makes it an exponent field.
  constexpr float kRounder = 12582912.F + 126.F;
  const T shifted = mul_add(x, T(kLog2E), T(kRounder));
  const T n = shifted - kRounder;
  const T r = mul_add(n, T(-kLn2Low), mul_add(n, T(-kLn2High), x));
  return {from_bits(bits_of(shifted) << kMantissaBits), scaled_expm1_near_zero<1>(r)};
}

/// Within 2 ULP. Results below 1.7e-38 are 0.
template <class T>
DYNET_FORMULA T exp(T x) {
  const ExpParts<T> parts = exp_parts(max(min(x, T(89.F)), T(-87.6F)));
  return mul_add(parts.fraction, T(2.F), T(2.F)) * parts.half_power;
}

/// exp(x) - 1 for x up to 88, accurate near 0 too.
template <class T>
DYNET_FORMULA T expm1(T x) {
  const ExpParts<T> parts = exp_parts(max(x, T(-87.6F)));
  const T power = parts.half_power + parts.half_power;
  return mul_add(power, parts.fraction, power - 1.F);
}

/// log(x / 2^shift) for a positive, normal and finite x.
template <class T>
DYNET_FORMULA T log_of_normal(T x, T shift) {
  const Binade<T> parts = binade_of(x);
  const T f = parts.fraction;
  const T n = mul_add(parts.exponent_field, T(0x1p-23F), -shift);
  const T tail = polynomial(f, -0.499999911F, 0.333339483F, -0.250017822F, 0.199621513F,
                            -0.165701091F, 0.149169251F, -0.143093601F, 0.0873943046F);
  return mul_add(n, T(kLn2High), mul_add(f * f, tail, n * kLn2Low) + f);
}

/// Within 2 ULP.
template <class T>
DYNET_FORMULA T log(T x) {
  const auto denormal = x < kSmallestNormal;
  const T result =
      log_of_normal(select(denormal, x * 0x1p23F, x), select(denormal, T(23.F), T(0.F)));
  const T not_positive = select(x == 0.F, T(-kInfinity), T(kNotANumber));
  return select(x > 0.F, select(x < kInfinity, result, x), not_positive);
}

/// log(1 + x) for a finite x above -1, accurate near 0 too.
template <class T>
DYNET_FORMULA T log1p(T x) {
  const T sum = 1.F + x;
  const T lost = x - (sum - 1.F);
  return log_of_normal(sum, T(0.F)) + lost / sum;
}

/// log(1 + exp(-|x|)). The logarithm of at most 2 needs no reduction.
template <class T>
DYNET_FORMULA T softplus_excess(T x) {
  const T e = exp(-abs(x));
  const T tail = polynomial(e, -0.49999648F, 0.333213225F, -0.24857163F, 0.19153652F, -0.137537958F,
                            0.0792044542F, -0.03006574F, 0.00536481071F);
  return mul_add(e * e, tail, e);
}

/// Within 3 ULP. It is h / (h + 1) for h = expm1(2|x|) / 2. That has a reduction of its own, since
/// one part of ln 2 is enough where a large argument no longer moves the result.
template <class T>
DYNET_FORMULA T tanh(T x) {
  constexpr float kRounder = 12582912.F + 127.F;
  const T magnitude = min(abs(x), T(10.F));
  const T shifted = mul_add(magnitude, T(2 * kLog2E), T(kRounder));
  const T r = mul_add(shifted - kRounder, T(-0.5F * (kLn2High + kLn2Low)), magnitude);
  const T power = from_bits(bits_of(shifted) << kMantissaBits);
  const T h = mul_add(power, scaled_expm1_near_zero<2>(r), mul_add(power, T(0.5F), T(-0.5F)));
  return with_sign_of(h / (h + 1.F), x);
}

/// 1 / (1 + exp(-x)), within 3 ULP.
template <class T>
DYNET_FORMULA T logistic(T x) {
  return 1.F / (1.F + exp(-x));
}

}  // namespace dynet::math
