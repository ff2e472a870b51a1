#pragma once

// The operations in which formulas are written, for plain floats. A SIMD type offers the same names
// through argument-dependent lookup, so that one template serves both.

#include <cmath>
#include <cstdint>
#include <limits>

#include "dynet_lite/devices/util/host_device.h"

#define DYNET_FORMULA DYNET_HOST_DEVICE inline __attribute__((always_inline))

#define DYNET_PRAGMA(text) _Pragma(#text)
/// Unrolls the loop that follows.
#if defined(__CUDA_ARCH__)
#define DYNET_UNROLL(count) DYNET_PRAGMA(unroll count)
#elif defined(__CUDACC__)
#define DYNET_UNROLL(count)
#else
#define DYNET_UNROLL(count) DYNET_PRAGMA(GCC unroll count)
#endif

namespace dynet::math {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNotANumber = std::numeric_limits<float>::quiet_NaN();
inline constexpr float kSmallestNormal = std::numeric_limits<float>::min();
/// Below this, a difference from 1 has lost too many digits to the rounding of its terms.
inline constexpr float kCancelled = 0x1p-7F;
inline constexpr unsigned kMantissaBits = 23;
inline constexpr uint32_t kSignBit = 0x80000000U;

/// The type in which a formula on T calls what only a single float has, such as the tangent. It
/// runs lane by lane for a vector.
template <class T>
struct LaneOf {
  using Type = float;
};
template <class T>
using Lane = typename LaneOf<T>::Type;

using std::acos;
using std::acosh;
using std::asin;
using std::asinh;
using std::atan;
using std::atanh;
using std::cosh;
using std::erf;
using std::hypot;
using std::pow;
using std::sinh;
using std::tan;

DYNET_FORMULA float select(bool condition, float yes, float no) { return condition ? yes : no; }
DYNET_FORMULA float zero_if(bool condition, float x) { return condition ? 0.F : x; }
/// Whether any lane is below the limit. A formula may skip a rare case by it, but must still select
/// lane by lane, so that no result depends on its neighbours.
DYNET_FORMULA bool any_below(float x, float limit) { return x < limit; }
/// A function that only a single float has, for each lane.
template <class Function>
DYNET_FORMULA float lane_by_lane(float x, const Function& function) {
  return function(x);
}
/// Fused where the hardware can, so its last bit may differ between devices.
DYNET_FORMULA float mul_add(float a, float b, float c) {
#ifdef __CUDA_ARCH__
  return std::fma(a, b, c);
#else
  return a * b + c;
#endif
}
/// Rounded once, on any device.
DYNET_FORMULA float fused_mul_add(float a, float b, float c) { return std::fma(a, b, c); }
DYNET_FORMULA float abs(float x) { return std::fabs(x); }
DYNET_FORMULA float sqrt(float x) { return std::sqrt(x); }
DYNET_FORMULA float floor(float x) { return std::floor(x); }

DYNET_FORMULA uint32_t bits_of(float x) {
  uint32_t bits = 0;
  __builtin_memcpy(&bits, &x, sizeof bits);
  return bits;
}
DYNET_FORMULA float from_bits(uint32_t bits) {
  float x = 0;
  __builtin_memcpy(&x, &bits, sizeof x);
  return x;
}
/// The bits as a signed integer, rounded to the nearest float.
DYNET_FORMULA float from_signed(uint32_t bits) {
  return static_cast<float>(static_cast<int32_t>(bits));
}

template <class T>
DYNET_FORMULA auto is_nan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

/// If either is NaN, these give `a`.
template <class T>
DYNET_FORMULA T min(T a, T b) {
  return select(b < a, b, a);
}
template <class T>
DYNET_FORMULA T max(T a, T b) {
  return select(b > a, b, a);
}

/// `magnitude`, which must not be negative, with the sign of `x`.
template <class T>
DYNET_FORMULA T with_sign_of(T magnitude, T x) {
  return from_bits(bits_of(magnitude) | (bits_of(x) & kSignBit));
}

/// -1, 0 or 1.
template <class T>
DYNET_FORMULA T sign(T x) {
  return select(x == 0.F, T(0.F), with_sign_of(T(1.F), x));
}

/// a * b, but 0 if either is, whatever the other. As the product of the chain rule, it keeps a NaN
/// in a branch that is not taken out of the gradient.
template <class T>
DYNET_FORMULA T strong_product(T a, T b) {
  return zero_if(a == 0.F, zero_if(b == 0.F, a * b));
}

/// The type of an argument that a slope does not read, so that the gradient need not compute it.
struct Unread {
  template <class T>
  DYNET_FORMULA Unread(const T& /*anything*/) {}
};

/// c0 + x * (c1 + x * (...)).
template <class T, class... Rest>
DYNET_FORMULA T polynomial([[maybe_unused]] T x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return T(c0);
  } else {
    return mul_add(x, polynomial(x, rest...), T(c0));
  }
}

/// A number as 2^n * (1 + fraction), with 1 + fraction between sqrt(1/2) and sqrt(2).
template <class T>
struct Binade {
  /// n * 2^23.
  T exponent_field;
  T fraction;
};

/// Of x / 2^kShift, for a positive, normal and finite x. Exact.
template <unsigned kShift = 0, class T>
DYNET_FORMULA Binade<T> binade_of(T x) {
  constexpr uint32_t kRootHalf = 0x3F3504F3U;
  constexpr uint32_t kMantissa = (1U << kMantissaBits) - 1;
  const auto above = bits_of(x) - (kRootHalf + (kShift << kMantissaBits));
  return {from_signed(above & ~kMantissa), from_bits((above & kMantissa) + kRootHalf) - 1.F};
}

}  // namespace dynet::math
