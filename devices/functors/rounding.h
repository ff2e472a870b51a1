#pragma once

#include "dynet_lite/devices/math/scalar.h"

namespace dynet::math {

/// The gradient passes straight through; an op that wants none adds nobackprop.
class StepFunction {
 public:
  static constexpr bool linear = true;
  template <class T>
  DYNET_FORMULA static T slope(T /*x*/, T /*y*/) {
    return T(1.F);
  }
};

struct Floor : StepFunction {
  template <class T>
  DYNET_FORMULA static T value(T x) {
    return floor(x);
  }
};

struct Ceil : StepFunction {
  template <class T>
  DYNET_FORMULA static T value(T x) {
    return -floor(-x);
  }
};

/// Halves round away from zero.
struct Round : StepFunction {
  template <class T>
  DYNET_FORMULA static T value(T x) {
    const T whole = floor(abs(x));
    return with_sign_of(select(abs(x) - whole >= 0.5F, whole + 1.F, whole), x);
  }
};

}  // namespace dynet::math
