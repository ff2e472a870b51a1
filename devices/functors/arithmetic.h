#pragma once

#include "dynet_lite/devices/math/exponential.h"

namespace dynet::math {

struct Add {
  static constexpr bool linear = true;
  template <class T>
  DYNET_FORMULA static T value(T a, T b) {
    return a + b;
  }
  template <class T>
  DYNET_FORMULA static T slope_a(T /*a*/, T /*b*/, T /*y*/) {
    return T(1.F);
  }
  template <class T>
  DYNET_FORMULA static T slope_b(T /*a*/, T /*b*/, T /*y*/) {
    return T(1.F);
  }
};

struct Subtract {
  static constexpr bool linear = true;
  template <class T>
  DYNET_FORMULA static T value(T a, T b) {
    return a - b;
  }
  template <class T>
  DYNET_FORMULA static T slope_a(T /*a*/, T /*b*/, T /*y*/) {
    return T(1.F);
  }
  template <class T>
  DYNET_FORMULA static T slope_b(T /*a*/, T /*b*/, T /*y*/) {
    return T(-1.F);
  }
};

struct Multiply {
  template <class T>
  DYNET_FORMULA static T value(T a, T b) {
    return a * b;
  }
  template <class T>
  DYNET_FORMULA static T slope_a(T /*a*/, T b, T /*y*/) {
    return b;
  }
  template <class T>
  DYNET_FORMULA static T slope_b(T a, T /*b*/, T /*y*/) {
    return a;
  }
};

struct Divide {
  template <class T>
  DYNET_FORMULA static T value(T a, T b) {
    return a / b;
  }
  template <class T>
  DYNET_FORMULA static T slope_a(T /*a*/, T b, T /*y*/) {
    return 1.F / b;
  }
  template <class T>
  DYNET_FORMULA static T slope_b(T /*a*/, T b, T y) {
    return -y / b;
  }
};

/// NaN if either is. At a tie the gradient goes to b.
struct Minimum {
  template <class T>
  DYNET_FORMULA static T value(T a, T b) {
    return select(is_nan(b), b, min(a, b));
  }
  template <class T>
  DYNET_FORMULA static T slope_a(T a, T b, T /*y*/) {
    return select(a < b, T(1.F), T(0.F));
  }
  template <class T>
  DYNET_FORMULA static T slope_b(T a, T b, T /*y*/) {
    return select(a < b, T(0.F), T(1.F));
  }
};

/// NaN if either is. At a tie the gradient goes to b.
struct Maximum {
  template <class T>
  DYNET_FORMULA static T value(T a, T b) {
    return select(is_nan(b), b, max(a, b));
  }
  template <class T>
  DYNET_FORMULA static T slope_a(T a, T b, T /*y*/) {
    return select(a > b, T(1.F), T(0.F));
  }
  template <class T>
  DYNET_FORMULA static T slope_b(T a, T b, T /*y*/) {
    return select(a > b, T(0.F), T(1.F));
  }
};

struct Shift {
  static constexpr bool linear = true;
  float offset;
  template <class T>
  DYNET_FORMULA T value(T x) const {
    return x + offset;
  }
  template <class T>
  DYNET_FORMULA static T slope(T /*x*/, T /*y*/) {
    return T(1.F);
  }
};

struct Scale {
  static constexpr bool linear = true;
  float factor;
  template <class T>
  DYNET_FORMULA T value(T x) const {
    return x * factor;
  }
  template <class T>
  DYNET_FORMULA T slope(T /*x*/, T /*y*/) const {
    return T(factor);
  }
};

struct SubtractFrom {
  static constexpr bool linear = true;
  float minuend;
  template <class T>
  DYNET_FORMULA T value(T x) const {
    return minuend - x;
  }
  template <class T>
  DYNET_FORMULA static T slope(T /*x*/, T /*y*/) {
    return T(-1.F);
  }
};

struct DivideBy {
  static constexpr bool linear = true;
  float divisor;
  template <class T>
  DYNET_FORMULA T value(T x) const {
    return x / divisor;
  }
  template <class T>
  DYNET_FORMULA T slope(T /*x*/, T /*y*/) const {
    return T(1.F / divisor);
  }
};

struct Abs {
  template <class T>
  DYNET_FORMULA static T value(T x) {
    return abs(x);
  }
  template <class T>
  DYNET_FORMULA static T slope(T x, T /*y*/) {
    return sign(x);
  }
};

struct ScaleGradient {
  static constexpr bool linear = true;
  float factor;
  template <class T>
  DYNET_FORMULA static T value(T x) {
    return x;
  }
  template <class T>
  DYNET_FORMULA T slope(T /*x*/, T /*y*/) const {
    return T(factor);
  }
};

}  // namespace dynet::math
