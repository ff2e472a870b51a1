#pragma once

#include "dynet_lite/devices/math/exponential.h"

namespace dynet::math {

struct Sin {
  DYNET_FORMULA static float value(float x) { return std::sin(x); }
  DYNET_FORMULA static float slope(float x, float /*y*/) { return std::cos(x); }
};

struct Cos {
  DYNET_FORMULA static float value(float x) { return std::cos(x); }
  DYNET_FORMULA static float slope(float x, float /*y*/) { return -std::sin(x); }
};

struct Tan {
  DYNET_FORMULA static float value(float x) { return std::tan(x); }
  template <class T>
  DYNET_FORMULA static T slope(T /*x*/, T y) {
    return 1.F + y * y;
  }
};

struct Asin {
  DYNET_FORMULA static float value(float x) { return std::asin(x); }
  template <class T>
  DYNET_FORMULA static T slope(T x, T /*y*/) {
    return 1.F / sqrt((1.F - x) * (1.F + x));
  }
};

struct Acos {
  DYNET_FORMULA static float value(float x) { return std::acos(x); }
  template <class T>
  DYNET_FORMULA static T slope(T x, T /*y*/) {
    return -1.F / sqrt((1.F - x) * (1.F + x));
  }
};

struct Atan {
  DYNET_FORMULA static float value(float x) { return std::atan(x); }
  template <class T>
  DYNET_FORMULA static T slope(T x, T /*y*/) {
    return 1.F / (1.F + x * x);
  }
};

struct Sinh {
  DYNET_FORMULA static float value(float x) { return std::sinh(x); }
  DYNET_FORMULA static float slope(float x, float /*y*/) { return std::cosh(x); }
};

struct Cosh {
  DYNET_FORMULA static float value(float x) { return std::cosh(x); }
  DYNET_FORMULA static float slope(float x, float /*y*/) { return std::sinh(x); }
};

struct Asinh {
  DYNET_FORMULA static float value(float x) { return std::asinh(x); }
  DYNET_FORMULA static float slope(float x, float /*y*/) { return 1.F / std::hypot(x, 1.F); }
};

struct Acosh {
  DYNET_FORMULA static float value(float x) { return std::acosh(x); }
  template <class T>
  DYNET_FORMULA static T slope(T x, T /*y*/) {
    return 1.F / (sqrt(x - 1.F) * sqrt(x + 1.F));
  }
};

struct Atanh {
  DYNET_FORMULA static float value(float x) { return std::atanh(x); }
  template <class T>
  DYNET_FORMULA static T slope(T x, T /*y*/) {
    return 1.F / ((1.F - x) * (1.F + x));
  }
};

}  // namespace dynet::math
