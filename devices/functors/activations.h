#pragma once

#include "dynet_lite/devices/math/exponential.h"

namespace dynet::math {

struct Tanh {
  template <class T>
  DYNET_FORMULA static T value(T x) {
    return tanh(x);
  }
  template <class T>
  DYNET_FORMULA static T slope(T x, T y) {
    const T quick = 1.F - y * y;
    if (!any_below(quick, kCancelled)) return quick;
    const T sum = 1.F + abs(y);
    return select(quick < kCancelled, exp(-2.F * abs(x)) * sum * sum, quick);
  }
};

struct Logistic {
  template <class T>
  DYNET_FORMULA static T value(T x) {
    return logistic(x);
  }
  template <class T>
  DYNET_FORMULA static T slope(T x, T y) {
    const T rest = 1.F - y;
    if (!any_below(rest, kCancelled)) return y * rest;
    return y * select(rest < kCancelled, exp(-x) * y, rest);
  }
};

struct LogSigmoid {
  template <class T>
  DYNET_FORMULA static T value(T x) {
    return min(x, T(0.F)) - log1p(exp(-abs(x)));
  }
  template <class T>
  DYNET_FORMULA static T slope(T x, T /*y*/) {
    return logistic(-x);
  }
};

struct Rectify {
  template <class T>
  DYNET_FORMULA static T value(T x) {
    return max(x, T(0.F));
  }
  template <class T>
  DYNET_FORMULA static T slope(T /*x*/, T y) {
    return select(y > 0.F, T(1.F), T(0.F));
  }
};

struct Elu {
  float alpha;
  template <class T>
  DYNET_FORMULA T value(T x) const {
    return select(x > 0.F, x, alpha * expm1(min(x, T(0.F))));
  }
  template <class T>
  DYNET_FORMULA T slope(T x, T /*y*/) const {
    return select(x > 0.F, T(1.F), alpha * exp(x));
  }
};

struct Silu {
  float beta;
  template <class T>
  DYNET_FORMULA T value(T x) const {
    const T gate = logistic(beta * x);
    return select(gate == 0.F, gate, x * gate);
  }
  template <class T>
  DYNET_FORMULA T slope(T x, T y) const {
    const T gate = logistic(beta * x);
    return select(gate == 1.F, gate, gate + beta * y * (1.F - gate));
  }
};

struct Softsign {
  template <class T>
  DYNET_FORMULA static T value(T x) {
    return select(abs(x) == kInfinity, sign(x), x / (1.F + abs(x)));
  }
  template <class T>
  DYNET_FORMULA static T slope(T x, T /*y*/) {
    const T shrink = 1.F / (1.F + abs(x));
    return shrink * shrink;
  }
};

}  // namespace dynet::math
