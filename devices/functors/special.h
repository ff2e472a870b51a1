#pragma once

#include "dynet_lite/devices/math/exponential.h"

namespace dynet::math {

template <class T>
struct Erf {
  DYNET_FORMULA static float value(float x) { return std::erf(x); }
  DYNET_FORMULA static T slope(T x, T /*y*/) {
    constexpr float kTwoOverRootPi = 1.12837917F;
    return kTwoOverRootPi * exp(-x * x);
  }
};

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

template <class T>
struct Lgamma {
  DYNET_FORMULA static float value(float x) { return static_cast<float>(log_gamma(x)); }
  DYNET_FORMULA static float slope(float x, float /*y*/) { return static_cast<float>(digamma(x)); }
};

}  // namespace dynet::math
