#pragma once

#include "dynet_lite/devices/math/scalar.h"

namespace dynet::math {

/// The gradient passes straight through; an op that wants none adds nobackprop.
template <class T>
struct StepFunction {
  DYNET_FORMULA static T slope(Unread /*x*/, Unread /*y*/) { return T(1.F); }
};

template <class T>
struct Floor : StepFunction<T> {
  DYNET_FORMULA static T value(T x) { return floor(x); }
};

template <class T>
struct Ceil : StepFunction<T> {
  DYNET_FORMULA static T value(T x) { return -floor(-x); }
};

/// Halves round away from zero.
template <class T>
struct Round : StepFunction<T> {
  DYNET_FORMULA static T value(T x) {
    const T whole = floor(abs(x));
    return with_sign_of(select(abs(x) - whole >= 0.5F, whole + 1.F, whole), x);
  }
};

/// The number that the bits of an index stand for.
template <class T>
struct IndexValue : StepFunction<T> {
  DYNET_FORMULA static T value(T x) {
    return from_signed(bits_of(x) >> 16) * 65536.F + from_signed(bits_of(x) & 0xFFFFU);
  }
};

}  // namespace dynet::math
