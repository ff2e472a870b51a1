#pragma once

#include "dynet_lite/devices/math/normal.h"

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

/// dy times the slope of y = tanh(x). Higher derivatives of a net are mostly made of this.
template <class T>
struct TanhGradient {
  DYNET_FORMULA static T value(T y, T dy) { return strong_product(1.F - y * y, dy); }
  DYNET_FORMULA static T slope_a(T y, T dy, Unread /*value*/) {
    return strong_product(-2.F * y, dy);
  }
  DYNET_FORMULA static T slope_b(T y, Unread /*dy*/, Unread /*value*/) { return 1.F - y * y; }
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
  DYNET_FORMULA static T value(T x) { return min(x, T(0.F)) - softplus_excess(x); }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) { return logistic(-x); }
};

template <class T>
struct Rectify {
  DYNET_FORMULA static T value(T x) { return max(x, T(0.F)); }
  DYNET_FORMULA static T slope(Unread /*x*/, T y) { return select(y > 0.F, T(1.F), T(0.F)); }
};

template <class T>
struct Elu {
  float alpha;
  DYNET_FORMULA T value(T x) const { return select(x > 0.F, x, alpha * expm1(min(x, T(0.F)))); }
  DYNET_FORMULA T slope(T x, Unread /*y*/) const { return select(x > 0.F, T(1.F), alpha * exp(x)); }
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
  DYNET_FORMULA static T slope(T x, Unread /*y*/) {
    const T shrink = 1.F / (1.F + abs(x));
    return shrink * shrink;
  }
};

template <class T>
struct LeakyRectify {
  float leak;
  DYNET_FORMULA T value(T x) const { return select(x < 0.F, strong_product(x, T(leak)), x); }
  DYNET_FORMULA T slope(T x, Unread /*y*/) const { return select(x > 0.F, T(1.F), T(leak)); }
};

template <class T>
struct Softplus {
  DYNET_FORMULA static T value(T x) { return max(x, T(0.F)) + softplus_excess(x); }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) { return logistic(x); }
};

template <class T>
struct Gelu {
  DYNET_FORMULA static T value(T x) { return strong_product(x, normal_cdf(x)); }
  DYNET_FORMULA static T slope(T x, Unread /*y*/) {
    return normal_cdf(x) + strong_product(x, normal_density(x));
  }
};

/// x (1 + tanh(u)) / 2, which is x logistic(2u), for u = sqrt(2 / pi) (x + 0.044715 x^3).
template <class T>
struct GeluTanh {
  DYNET_FORMULA static T value(T x) { return strong_product(x, gate(x)); }
  DYNET_FORMULA static T slope(T x, T y) {
    const T open = gate(x);
    return open + strong_product(strong_product(y, 1.F - open), kLinear + 3 * kCubic * (x * x));
  }

 private:
  static constexpr float kLinear = 1.59576912F;
  static constexpr float kCubic = 0.044715F * kLinear;

  DYNET_FORMULA static T gate(T x) { return logistic(x * (kLinear + kCubic * (x * x))); }
};

/// tanh within 10 ULP, with no fused multiply-add, so that every device gives the same bits.
template <class T>
struct PortableTanh : Tanh<T> {
  DYNET_FORMULA static T value(T x) {
    // expm1(2|x|), from the series at a 64th of that, by doubling the argument.
    const T u = min(abs(x), T(10.F)) * 0x1p-5F;
    T grown = u + u * u * (0.5F + u * (1.F / 6 + u * (1.F / 24 + u * (1.F / 120))));
    for (int doubling = 0; doubling < 6; ++doubling) grown = grown * (grown + 2.F);
    return select(abs(x) < 0x1p-12F, x, with_sign_of(grown / (grown + 2.F), x));
  }
};

}  // namespace dynet::math
