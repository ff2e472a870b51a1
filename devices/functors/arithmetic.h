#pragma once

#include "dynet_lite/devices/math/exponential.h"

namespace dynet::math {

template <class T>
struct Add {
  DYNET_FORMULA static T value(T a, T b) { return a + b; }
  DYNET_FORMULA static T slope_a(Unread /*a*/, Unread /*b*/, Unread /*y*/) { return T(1.F); }
  DYNET_FORMULA static T slope_b(Unread /*a*/, Unread /*b*/, Unread /*y*/) { return T(1.F); }
};

template <class T>
struct Subtract {
  DYNET_FORMULA static T value(T a, T b) { return a - b; }
  DYNET_FORMULA static T slope_a(Unread /*a*/, Unread /*b*/, Unread /*y*/) { return T(1.F); }
  DYNET_FORMULA static T slope_b(Unread /*a*/, Unread /*b*/, Unread /*y*/) { return T(-1.F); }
};

template <class T>
struct Multiply {
  DYNET_FORMULA static T value(T a, T b) { return a * b; }
  DYNET_FORMULA static T slope_a(Unread /*a*/, T b, Unread /*y*/) { return b; }
  DYNET_FORMULA static T slope_b(T a, Unread /*b*/, Unread /*y*/) { return a; }
};

template <class T>
struct StrongProduct : Multiply<T> {
  DYNET_FORMULA static T value(T a, T b) { return strong_product(a, b); }
};

template <class T>
struct Divide {
  DYNET_FORMULA static T value(T a, T b) { return a / b; }
  DYNET_FORMULA static T slope_a(Unread /*a*/, T b, Unread /*y*/) { return 1.F / b; }
  DYNET_FORMULA static T slope_b(Unread /*a*/, T b, T y) { return -y / b; }
};

/// NaN if either is. At a tie the gradient goes to b.
template <class T>
struct Minimum {
  DYNET_FORMULA static T value(T a, T b) { return select(is_nan(b), b, min(a, b)); }
  DYNET_FORMULA static T slope_a(T a, T b, Unread /*y*/) { return select(a < b, T(1.F), T(0.F)); }
  DYNET_FORMULA static T slope_b(T a, T b, Unread /*y*/) { return select(a < b, T(0.F), T(1.F)); }
};

/// NaN if either is. At a tie the gradient goes to b.
template <class T>
struct Maximum {
  DYNET_FORMULA static T value(T a, T b) { return select(is_nan(b), b, max(a, b)); }
  DYNET_FORMULA static T slope_a(T a, T b, Unread /*y*/) { return select(a > b, T(1.F), T(0.F)); }
  DYNET_FORMULA static T slope_b(T a, T b, Unread /*y*/) { return select(a > b, T(0.F), T(1.F)); }
};

template <class T>
struct Shift {
  float offset;
  DYNET_FORMULA T value(T x) const { return x + offset; }
  DYNET_FORMULA static T slope(Unread /*x*/, Unread /*y*/) { return T(1.F); }
};

template <class T>
struct Scale {
  float factor;
  DYNET_FORMULA T value(T x) const { return x * factor; }
  DYNET_FORMULA T slope(Unread /*x*/, Unread /*y*/) const { return T(factor); }
};

template <class T>
struct Negate {
  DYNET_FORMULA static T value(T x) { return -x; }
  DYNET_FORMULA static T slope(Unread /*x*/, Unread /*y*/) { return T(-1.F); }
};

template <class T>
struct DecreaseBy {
  float subtrahend;
  DYNET_FORMULA T value(T x) const { return x - subtrahend; }
  DYNET_FORMULA static T slope(Unread /*x*/, Unread /*y*/) { return T(1.F); }
};

template <class T>
struct SubtractFrom {
  float minuend;
  DYNET_FORMULA T value(T x) const { return minuend - x; }
  DYNET_FORMULA static T slope(Unread /*x*/, Unread /*y*/) { return T(-1.F); }
};

template <class T>
struct DivideBy {
  float divisor;
  DYNET_FORMULA T value(T x) const { return x / divisor; }
  DYNET_FORMULA T slope(Unread /*x*/, Unread /*y*/) const { return T(1.F / divisor); }
};

template <class T>
struct Abs {
  DYNET_FORMULA static T value(T x) { return abs(x); }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) { return sign(x); }
};

template <class T>
struct ScaleGradient {
  float factor;
  DYNET_FORMULA static T value(T x) { return x; }
  DYNET_FORMULA T slope(Unread /*x*/, Unread /*y*/) const { return T(factor); }
};

}  // namespace dynet::math
