#pragma once

// A number type whose arithmetic adds nodes to a graph. A functor's slope, run on it, writes itself
// as an expression, so no elementwise op needs a derivative rule of its own.

#include "dynet_lite/ops/comparisons.h"
#include "dynet_lite/ops/composing.h"

namespace dynet::math {

struct Traced {
  Traced(float number) : value(number) {}
  Traced(const Expression& node) : value(node) {}

  bool is(float number) const { return value.is_number && value.number == number; }
  const Expression& node() const { return value.expression; }

  detail::Operand value;
};

template <>
struct LaneOf<Traced> {
  using Type = Traced;
};

/// At most one of the two may be a number.
template <template <class> class F>
Traced trace(const Traced& a, const Traced& b) {
  const Expression& node = (a.value.is_number ? b : a).node();
  return detail::map<F>({a.value.beside(node), b.value.beside(node)});
}

inline Traced operator-(const Traced& x) { return -x.node(); }
inline Traced operator+(const Traced& a, const Traced& b) {
  if (a.value.is_number) return b.node() + a.value.number;
  return b.value.is_number ? a.node() + b.value.number : a.node() + b.node();
}
inline Traced operator-(const Traced& a, const Traced& b) {
  if (a.value.is_number) return a.value.number - b.node();
  return b.value.is_number ? a.node() - b.value.number : a.node() - b.node();
}
inline Traced operator*(const Traced& a, const Traced& b) {
  if (a.value.is_number) return b.node() * a.value.number;
  if (b.value.is_number) return a.node() * b.value.number;
  return a.node().i == b.node().i ? square(a.node()) : cmult(a.node(), b.node());
}
inline Traced operator/(const Traced& a, const Traced& b) { return trace<Divide>(a, b); }
inline Traced operator<(const Traced& a, const Traced& b) { return trace<Less>(a, b); }
inline Traced operator>(const Traced& a, const Traced& b) { return trace<Less>(b, a); }
inline Traced operator==(const Traced& a, const Traced& b) { return trace<Equal>(a, b); }

inline Traced select(const Traced& condition, const Traced& yes, const Traced& no) {
  return yes.is(1) && no.is(0) ? condition : where(condition.node(), yes.value, no.value);
}
/// The formula for a rare case, which only saves digits, would cost every element its time.
inline bool any_below(const Traced& /*x*/, float /*limit*/) { return false; }

inline Traced min(const Traced& a, const Traced& b) { return trace<Minimum>(a, b); }
inline Traced max(const Traced& a, const Traced& b) { return trace<Maximum>(a, b); }
inline Traced pow(const Traced& a, const Traced& b) { return trace<Pow>(a, b); }
inline Traced strong_product(const Traced& a, const Traced& b) {
  return trace<StrongProduct>(a, b);
}

inline Traced abs(const Traced& x) { return detail::map<Abs>(x.node()); }
inline Traced cosine(const Traced& x) { return detail::map<Cos>(x.node()); }
inline Traced cosh(const Traced& x) { return detail::map<Cosh>(x.node()); }
inline Traced exp(const Traced& x) { return detail::map<Exp>(x.node()); }
inline Traced log(const Traced& x) { return detail::map<Log>(x.node()); }
inline Traced log1p(const Traced& x) { return detail::map<Log1p>(x.node()); }
inline Traced logistic(const Traced& x) { return detail::map<Logistic>(x.node()); }
inline Traced normal_cdf(const Traced& x) { return detail::map<NormalCdf>(x.node()); }
inline Traced sine(const Traced& x) { return detail::map<Sin>(x.node()); }
inline Traced sinh(const Traced& x) { return detail::map<Sinh>(x.node()); }
inline Traced sqrt(const Traced& x) { return detail::map<Sqrt>(x.node()); }
inline Traced polygamma(int order, const Traced& x) {
  return detail::map<Polygamma>(x.node(), static_cast<float>(order));
}

inline Traced sign(const Traced& x) { return (x > 0.F) - (x < 0.F); }
inline Traced hypot(const Traced& x, float y) { return sqrt(x * x + y * y); }
inline Traced exp_minus(const Traced& x, const Traced& y) { return exp(x) - y; }

}  // namespace dynet::math
