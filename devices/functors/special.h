#pragma once

#include "dynet_lite/devices/math/gamma.h"
#include "dynet_lite/devices/math/normal.h"

namespace dynet::math {

template <class T>
struct Erf {
  DYNET_FORMULA static Lane<T> value(Lane<T> x) { return erf(x); }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) {
    constexpr float kTwoOverRootPi = 1.12837917F;
    return kTwoOverRootPi * exp(-x * x);
  }
};

template <class T>
struct NormalCdf {
  DYNET_FORMULA static T value(T x) { return normal_cdf(x); }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) { return normal_density(x); }
};

template <class T>
struct Lgamma {
  DYNET_FORMULA static Lane<T> value(Lane<T> x) { return static_cast<Lane<T>>(log_gamma(x)); }
  DYNET_FORMULA static Lane<T> slope(Lane<T> x, Unread /*y*/) { return polygamma(0, x); }
};

template <class T>
struct Polygamma {
  float order;
  DYNET_FORMULA float value(float x) const { return polygamma(static_cast<int>(order), x); }
  DYNET_FORMULA Lane<T> slope(Lane<T> x, Unread /*y*/) const {
    return polygamma(static_cast<int>(order) + 1, x);
  }
};

}  // namespace dynet::math
