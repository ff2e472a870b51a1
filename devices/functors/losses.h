#pragma once

#include "dynet_lite/devices/math/exponential.h"
#include "dynet_lite/devices/math/gamma.h"

namespace dynet::math {

/// Of a difference: half its square up to the cutoff, and a straight line from there.
template <class T>
struct Huber {
  float cutoff;
  DYNET_FORMULA T value(T x) const {
    const T inside = min(abs(x), T(cutoff));
    return inside * (abs(x) - 0.5F * inside);
  }
  DYNET_FORMULA T slope(T x, Unread /*y*/) const { return max(min(x, T(cutoff)), T(-cutoff)); }
};

/// Of a probability and its target. The value and the slopes are finite at 0 and at 1.
template <class T>
struct BinaryLogLoss {
  DYNET_FORMULA static T value(T p, T target) {
    return (target - 1.F) * log_of_rest(p) - target * log_of(p);
  }
  DYNET_FORMULA static T slope_a(T p, T target, Unread /*y*/) {
    const T rest = select(p == 1.F, T(std::numeric_limits<float>::epsilon()), 1.F - p);
    return (1.F - target) / rest - target / max(p, T(kSmallestNormal));
  }
  DYNET_FORMULA static T slope_b(T p, Unread /*target*/, Unread /*y*/) {
    return log_of_rest(p) - log_of(p);
  }

 private:
  static constexpr float kLogOfSmallestNormal = -87.3365448F;

  DYNET_FORMULA static T log_of(T p) { return max(log(p), T(kLogOfSmallestNormal)); }
  DYNET_FORMULA static T log_of_rest(T p) {
    return select(p < 1.F, log1p(-p), select(p == 1.F, T(kLogOfSmallestNormal), T(kNotANumber)));
  }
};

/// BinaryLogLoss of logistic(x), which is never rounded to 0 or 1.
template <class T>
struct LogitLoss {
  DYNET_FORMULA static T value(T x, T target) {
    const T missed = select(x > 0.F, 1.F - target, -target);
    return strong_product(x, missed) + softplus_excess(x);
  }
  DYNET_FORMULA static T slope_a(T x, T target, Unread /*y*/) { return logistic(x) - target; }
  DYNET_FORMULA static T slope_b(T x, Unread /*target*/, Unread /*y*/) { return -x; }
};

/// exp(x) - y, rounded once.
DYNET_FORMULA float exp_minus(float x, float y) {
  return static_cast<float>(std::exp(double{x}) - y);
}

/// Of the logarithm of a mean, and a count. It works in doubles, since at a large count its terms
/// are far larger than their sum.
template <class T>
struct PoissonLoss {
  DYNET_FORMULA static float value(float x, float count) {
    if (x == kInfinity) return x;
    const double log_power = count == 0 ? 0 : double{x} * count;
    return static_cast<float>(std::exp(double{x}) - log_power + log_gamma(count + 1.0));
  }
  DYNET_FORMULA static Lane<T> slope_a(Lane<T> x, Lane<T> count, Unread /*y*/) {
    return exp_minus(x, count);
  }
  DYNET_FORMULA static Lane<T> slope_b(Lane<T> x, Lane<T> count, Unread /*y*/) {
    return polygamma(0, count + 1.F) - x;
  }
};

}  // namespace dynet::math
