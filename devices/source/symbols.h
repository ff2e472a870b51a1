#pragma once

// Number types whose arithmetic builds the text of a C expression. They have the operators and
// names of math/scalar.h, so a formula that runs on them writes itself as source.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "dynet_lite/devices/math/scalar.h"

namespace dynet::source {

/// An expression of a C type. In its text, $ stands for the next operand, and @ for the prefix of a
/// helper function.
struct Term {
  const char* type;
  std::string text;
  std::vector<std::shared_ptr<const Term>> operands;
};

struct Symbol {
  std::shared_ptr<const Term> term;
};

/// A new term of that kind of symbol.
template <class Result, class... Operands>
Result make(std::string text, const Operands&... operands) {
  Result result;
  result.term = std::make_shared<Term>(Term{Result::kType, std::move(text), {operands.term...}});
  return result;
}

/// The shortest C literal that gives exactly this float.
std::string literal(float x);

struct Truth : Symbol {
  static constexpr const char* kType = "int";
};

struct Real : Symbol {
  static constexpr const char* kType = "float";
  Real() = default;
  Real(float x);
};

template <class T>
struct Unsigned : Symbol {
  static constexpr const char* kType = sizeof(T) == 4 ? "uint32_t" : "uint64_t";
  Unsigned() = default;
  Unsigned(T x) : Unsigned(make<Unsigned>(std::to_string(x) + (sizeof(T) == 4 ? "u" : "ull"))) {}

  using Self = const Unsigned&;
  friend Unsigned operator+(Self a, Self b) { return make<Unsigned>("($ + $)", a, b); }
  friend Unsigned operator-(Self a, Self b) { return make<Unsigned>("($ - $)", a, b); }
  friend Unsigned operator*(Self a, Self b) { return make<Unsigned>("($ * $)", a, b); }
  friend Unsigned operator&(Self a, Self b) { return make<Unsigned>("($ & $)", a, b); }
  friend Unsigned operator|(Self a, Self b) { return make<Unsigned>("($ | $)", a, b); }
  friend Unsigned operator^(Self a, Self b) { return make<Unsigned>("($ ^ $)", a, b); }
  friend Unsigned operator<<(Self x, int bits) {
    return make<Unsigned>("($ << " + std::to_string(bits) + ')', x);
  }
  friend Unsigned operator>>(Self x, int bits) {
    return make<Unsigned>("($ >> " + std::to_string(bits) + ')', x);
  }
};

using Word = Unsigned<uint32_t>;
using Wide = Unsigned<uint64_t>;

inline Real operator-(const Real& x) { return make<Real>("(-$)", x); }
inline Real operator+(const Real& a, const Real& b) { return make<Real>("($ + $)", a, b); }
inline Real operator-(const Real& a, const Real& b) { return make<Real>("($ - $)", a, b); }
inline constexpr const char* kProduct = "($ * $)";
inline Real operator*(const Real& a, const Real& b) { return make<Real>(kProduct, a, b); }
inline Real operator/(const Real& a, const Real& b) { return make<Real>("($ / $)", a, b); }
inline Truth operator<(const Real& a, const Real& b) { return make<Truth>("($ < $)", a, b); }
inline Truth operator<=(const Real& a, const Real& b) { return make<Truth>("($ <= $)", a, b); }
inline Truth operator>(const Real& a, const Real& b) { return b < a; }
inline Truth operator>=(const Real& a, const Real& b) { return b <= a; }
inline Truth operator==(const Real& a, const Real& b) { return make<Truth>("($ == $)", a, b); }
inline Truth operator!=(const Real& a, const Real& b) { return make<Truth>("($ != $)", a, b); }

inline Real select(const Truth& condition, const Real& yes, const Real& no) {
  return make<Real>("@select($, $, $)", condition, yes, no);
}
inline Real zero_if(const Truth& condition, const Real& x) { return select(condition, 0.F, x); }
inline Real mul_add(const Real& a, const Real& b, const Real& c) {
  return make<Real>("@mul_add($, $, $)", a, b, c);
}
inline Real fused_mul_add(const Real& a, const Real& b, const Real& c) {
  return make<Real>("fmaf($, $, $)", a, b, c);
}
inline Real pow(const Real& a, const Real& b) { return make<Real>("powf($, $)", a, b); }
inline Real abs(const Real& x) { return make<Real>("fabsf($)", x); }
inline Real acos(const Real& x) { return make<Real>("acosf($)", x); }
inline Real acosh(const Real& x) { return make<Real>("acoshf($)", x); }
inline Real asin(const Real& x) { return make<Real>("asinf($)", x); }
inline Real asinh(const Real& x) { return make<Real>("asinhf($)", x); }
inline Real atan(const Real& x) { return make<Real>("atanf($)", x); }
inline Real atanh(const Real& x) { return make<Real>("atanhf($)", x); }
inline Real cosh(const Real& x) { return make<Real>("coshf($)", x); }
inline Real cosine(const Real& x) { return make<Real>("cosf($)", x); }
inline Real erf(const Real& x) { return make<Real>("erff($)", x); }
inline Real floor(const Real& x) { return make<Real>("floorf($)", x); }
inline Real log_gamma(const Real& x) { return make<Real>("lgammaf($)", x); }
inline Real sine(const Real& x) { return make<Real>("sinf($)", x); }
inline Real sinh(const Real& x) { return make<Real>("sinhf($)", x); }
inline Real sqrt(const Real& x) { return make<Real>("sqrtf($)", x); }
inline Real tan(const Real& x) { return make<Real>("tanf($)", x); }

inline Word bits_of(const Real& x) { return make<Word>("@bits($)", x); }
inline Real from_bits(const Word& bits) { return make<Real>("@float($)", bits); }
inline Real from_signed(const Word& bits) { return make<Real>("(float)(int32_t)$", bits); }
inline Word low_word(const Wide& x) { return make<Word>("(uint32_t)$", x); }
inline Wide widen(const Word& x) { return make<Wide>("(uint64_t)$", x); }
inline Wide high_word(const Wide& x) { return x >> 32; }
inline Wide multiply_low_words(const Wide& a, const Wide& b) {
  return widen(low_word(a)) * widen(low_word(b));
}

}  // namespace dynet::source

template <>
struct dynet::math::LaneOf<dynet::source::Real> {
  using Type = source::Real;
};
