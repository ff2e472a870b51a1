#pragma once

#include "dynet_lite/devices/math/exponential.h"

namespace dynet::math {

struct Sin {
  static constexpr const char* name = "sin";
  DYNET_FORMULA static float value(float x) { return std::sin(x); }
  DYNET_FORMULA static float slope(float x, float /*y*/) { return std::cos(x); }
};

struct Cos {
  static constexpr const char* name = "cos";
  DYNET_FORMULA static float value(float x) { return std::cos(x); }
  DYNET_FORMULA static float slope(float x, float /*y*/) { return -std::sin(x); }
};

struct Tan {
  static constexpr const char* name = "tan";
  DYNET_FORMULA static float value(float x) { return std::tan(x); }
  template <class T>
  DYNET_FORMULA static T slope(T /*x*/, T y) {
    return 1.F + y * y;
  }
};

struct Asin {
  static constexpr const char* name = "asin";
  DYNET_FORMULA static float value(float x) { return std::asin(x); }
  template <class T>
  DYNET_FORMULA static T slope(T x, T /*y*/) {
    return 1.F / sqrt((1.F - x) * (1.F + x));
  }
};

struct Acos {
  static constexpr const char* name = "acos";
  DYNET_FORMULA static float value(float x) { return std::acos(x); }
  template <class T>
  DYNET_FORMULA static T slope(T x, T /*y*/) {
    return -1.F / sqrt((1.F - x) * (1.F + x));
  }
};

struct Atan {
  static constexpr const char* name = "atan";
  DYNET_FORMULA static float value(float x) { return std::atan(x); }
  template <class T>
  DYNET_FORMULA static T slope(T x, T /*y*/) {
    return 1.F / (1.F + x * x);
  }
};

struct Sinh {
  static constexpr const char* name = "sinh";
  DYNET_FORMULA static float value(float x) { return std::sinh(x); }
  DYNET_FORMULA static float slope(float x, float /*y*/) { return std::cosh(x); }
};

struct Cosh {
  static constexpr const char* name = "cosh";
  DYNET_FORMULA static float value(float x) { return std::cosh(x); }
  DYNET_FORMULA static float slope(float x, float /*y*/) { return std::sinh(x); }
};

struct Asinh {
  static constexpr const char* name = "asinh";
  DYNET_FORMULA static float value(float x) { return std::asinh(x); }
  DYNET_FORMULA static float slope(float x, float /*y*/) { return 1.F / std::hypot(x, 1.F); }
};

struct Acosh {
  static constexpr const char* name = "acosh";
  DYNET_FORMULA static float value(float x) { return std::acosh(x); }
  template <class T>
  DYNET_FORMULA static T slope(T x, T /*y*/) {
    return 1.F / (sqrt(x - 1.F) * sqrt(x + 1.F));
  }
};

struct Atanh {
  static constexpr const char* name = "atanh";
  DYNET_FORMULA static float value(float x) { return std::atanh(x); }
  template <class T>
  DYNET_FORMULA static T slope(T x, T /*y*/) {
    return 1.F / ((1.F - x) * (1.F + x));
  }
};

}  // namespace dynet::math
