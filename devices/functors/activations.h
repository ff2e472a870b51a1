#pragma once

#include "dynet_lite/devices/math/exponential.h"

namespace dynet::math {

template <class T>
struct Tanh {
  DYNET_FORMULA static T value(T x) { return tanh(x); }
  DYNET_FORMULA static T slope(T x, T y) {
    const T quick = 1.F - y * y;
    if (!any_below(quick, kCancelled)) return quick;
    const T sum = 1.F + abs(y);
    return select(quick < kCancelled, exp(-2.F * abs(x)) * sum * sum, quick);
  }
};

template <class T>
struct Logistic {
  DYNET_FORMULA static T value(T x) { return logistic(x); }
  DYNET_FORMULA static T slope(T x, T y) {
    const T rest = 1.F - y;
    if (!any_below(rest, kCancelled)) return y * rest;
    return y * select(rest < kCancelled, exp(-x) * y, rest);
  }
};

template <class T>
struct LogSigmoid {
  DYNET_FORMULA static T value(T x) { return min(x, T(0.F)) - log1p(exp(-abs(x))); }
  DYNET_FORMULA static T slope(T x, T /*y*/) { return logistic(-x); }
};

template <class T>
struct Rectify {
  DYNET_FORMULA static T value(T x) { return max(x, T(0.F)); }
  DYNET_FORMULA static T slope(T /*x*/, T y) { return select(y > 0.F, T(1.F), T(0.F)); }
};

template <class T>
struct Elu {
  float alpha;
  DYNET_FORMULA T value(T x) const { return select(x > 0.F, x, alpha * expm1(min(x, T(0.F)))); }
  DYNET_FORMULA T slope(T x, T /*y*/) const { return select(x > 0.F, T(1.F), alpha * exp(x)); }
};

template <class T>
struct Silu {
  float beta;
  DYNET_FORMULA T value(T x) const {
    const T gate = logistic(beta * x);
    return select(gate == 0.F, gate, x * gate);
  }
  DYNET_FORMULA T slope(T x, T y) const {
    const T gate = logistic(beta * x);
    return select(gate == 1.F, gate, gate + beta * y * (1.F - gate));
  }
};

template <class T>
struct Softsign {
  DYNET_FORMULA static T value(T x) {
    return select(abs(x) == kInfinity, sign(x), x / (1.F + abs(x)));
  }
  DYNET_FORMULA static T slope(T x, T /*y*/) {
    const T shrink = 1.F / (1.F + abs(x));
    return shrink * shrink;
  }
};

}  // namespace dynet::math
