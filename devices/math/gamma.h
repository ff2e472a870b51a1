#pragma once

// The logarithm of the gamma function and its derivatives, in doubles.

#include "dynet_lite/devices/math/scalar.h"

namespace dynet::math {

/// The derivative of lgamma: its asymptotic series, after reflecting and stepping x up to 10.
DYNET_FORMULA double digamma(double x) {
  constexpr double kPi = 3.14159265358979323846;
  double result = 0;
  if (x <= 0) {
    if (x == std::floor(x)) return kNotANumber;
    result = -kPi / std::tan(kPi * (x - std::round(x)));
    x = 1 - x;
  }
  while (x < 10) {
    result -= 1 / x;
    x += 1;
  }
  const double r = 1 / (x * x);
  return result + std::log(x) - 0.5 / x - r * (1. / 12 - r * (1. / 120 - r / 252));
}

DYNET_FORMULA double log_gamma(double x) {
#ifdef __CUDA_ARCH__
  return lgamma(x);
#else
  int sign = 0;  // std::lgamma would write it to a global, from several threads.
  return lgamma_r(x, &sign);
#endif
}

/// The sum of (x + k)^-s over k from 0, for x above 0, by the Euler-Maclaurin formula.
DYNET_FORMULA double hurwitz_zeta(double s, double x) {
  double sum = 0;
  while (x < 10 + s) sum += std::pow(x++, -s);
  const double r = 1 / (x * x);
  const double third = (s + 3) * (s + 4) * r / 42;
  const double corrections = s / (12 * x) * (1 - (s + 1) * (s + 2) * r / 60 * (1 - third));
  return sum + std::pow(x, -s) * (x / (s - 1) + 0.5 + corrections);
}

/// The derivative of digamma of that order.
DYNET_FORMULA float polygamma(int order, float x) {
  if (order == 0) return static_cast<float>(digamma(x));
  double factor = -1;
  for (int k = 1; k <= order; ++k) factor *= -k;
  const double s = order + 1;
  if (!(x <= 0)) return static_cast<float>(factor * hurwitz_zeta(s, x));
  const double fraction = x - std::floor(double{x});
  if (!(fraction > 0)) return kNotANumber;
  const double negative_terms = hurwitz_zeta(s, 1 - fraction) - hurwitz_zeta(s, 1.0 - x);
  const double sum = hurwitz_zeta(s, fraction) + (order % 2 == 1 ? 1 : -1) * negative_terms;
  return static_cast<float>(factor * sum);
}

}  // namespace dynet::math
