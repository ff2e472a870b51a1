#pragma once

#include "dynet_lite/devices/math/exponential.h"
#include "dynet_lite/devices/math/trigonometric.h"

namespace dynet::math {

template <class T>
struct Sin {
  DYNET_FORMULA static T value(T x) { return sine(x); }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) { return cosine(x); }
};

template <class T>
struct Cos {
  DYNET_FORMULA static T value(T x) { return cosine(x); }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) { return -sine(x); }
};

template <class T>
struct Tan {
  DYNET_FORMULA static Lane<T> value(Lane<T> x) { return tan(x); }
  DYNET_FORMULA static T slope(Unread /*x*/, T y) { return 1.F + y * y; }
};

template <class T>
struct Asin {
  DYNET_FORMULA static Lane<T> value(Lane<T> x) { return asin(x); }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) { return 1.F / sqrt((1.F - x) * (1.F + x)); }
};

template <class T>
struct Acos {
  DYNET_FORMULA static Lane<T> value(Lane<T> x) { return acos(x); }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) { return -1.F / sqrt((1.F - x) * (1.F + x)); }
};

template <class T>
struct Atan {
  DYNET_FORMULA static Lane<T> value(Lane<T> x) { return atan(x); }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) { return 1.F / (1.F + x * x); }
};

template <class T>
struct Sinh {
  DYNET_FORMULA static Lane<T> value(Lane<T> x) { return sinh(x); }
  DYNET_FORMULA static Lane<T> slope(Lane<T> x, Unread /*y*/) { return cosh(x); }
};

template <class T>
struct Cosh {
  DYNET_FORMULA static Lane<T> value(Lane<T> x) { return cosh(x); }
  DYNET_FORMULA static Lane<T> slope(Lane<T> x, Unread /*y*/) { return sinh(x); }
};

template <class T>
struct Asinh {
  DYNET_FORMULA static Lane<T> value(Lane<T> x) { return asinh(x); }
  DYNET_FORMULA static Lane<T> slope(Lane<T> x, Unread /*y*/) { return 1.F / hypot(x, 1.F); }
};

template <class T>
struct Acosh {
  DYNET_FORMULA static Lane<T> value(Lane<T> x) { return acosh(x); }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) { return 1.F / (sqrt(x - 1.F) * sqrt(x + 1.F)); }
};

template <class T>
struct Atanh {
  DYNET_FORMULA static Lane<T> value(Lane<T> x) { return atanh(x); }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) { return 1.F / ((1.F - x) * (1.F + x)); }
};

}  // namespace dynet::math
