#pragma once

#include "dynet_lite/devices/math/exponential.h"

namespace dynet::math {

template <class T>
struct Square {
  DYNET_FORMULA static T value(T x) { return x * x; }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) { return x + x; }
};

template <class T>
struct Cube {
  DYNET_FORMULA static T value(T x) { return x * x * x; }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) { return 3.F * x * x; }
};

template <class T>
struct Sqrt {
  DYNET_FORMULA static T value(T x) { return sqrt(x); }
  DYNET_FORMULA static T slope(Unread /*x*/, T y) { return 0.5F / y; }
};

/// The square root that ends a norm. Its slope at 0 is 0, which is a subgradient of the norm.
template <class T>
struct SafeSqrt : Sqrt<T> {
  DYNET_FORMULA static T slope(Unread /*x*/, T y) { return select(y == 0.F, T(0.F), 0.5F / y); }
};

/// The power of two at or below x, which must not be negative, within 2^-80 and 2^80.
template <class T>
struct PowerOfTwo {
  DYNET_FORMULA static T value(T x) {
    constexpr uint32_t kExponentBits = 0x7F800000U;
    return from_bits(bits_of(min(max(x, T(0x1p-80F)), T(0x1p80F))) & kExponentBits);
  }
  DYNET_FORMULA static T slope(Unread /*x*/, Unread /*y*/) { return T(0.F); }
};

template <class T>
struct Pow {
  DYNET_FORMULA static Lane<T> value(Lane<T> a, Lane<T> b) { return pow(a, b); }
  DYNET_FORMULA static Lane<T> slope_a(Lane<T> a, Lane<T> b, Unread /*y*/) {
    return strong_product(b, pow(a, b - 1.F));
  }
  DYNET_FORMULA static T slope_b(T a, Unread /*b*/, T y) {
    return select(a == 0.F, T(0.F), y * log(a));
  }
};

/// For an order of 1 or more.
template <class T>
struct IntegerPower {
  float order;
  DYNET_FORMULA Lane<T> value(Lane<T> x) const { return pow(x, order); }
  DYNET_FORMULA Lane<T> slope(Lane<T> x, Unread /*y*/) const { return order * pow(x, order - 1); }
};

template <class T>
struct Exp {
  DYNET_FORMULA static T value(T x) { return exp(x); }
  DYNET_FORMULA static T slope(Unread /*x*/, T y) { return y; }
};

template <class T>
struct Log {
  DYNET_FORMULA static T value(T x) { return log(x); }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) { return 1.F / x; }
};

template <class T>
struct Expm1 {
  DYNET_FORMULA static T value(T x) { return select(x > 20.F, exp(x), expm1(min(x, T(20.F)))); }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) { return exp(x); }
};

template <class T>
struct Log1p {
  DYNET_FORMULA static T value(T x) {
    const T outside = select(x == -1.F, T(-kInfinity), T(kNotANumber));
    return select(x > -1.F, select(x < kInfinity, log1p(x), x), outside);
  }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) { return 1.F / (1.F + x); }
};

}  // namespace dynet::math
