#pragma once

// Functions of each element. Two arguments broadcast along every axis where one has extent 1, and
// along the minibatch. The formulas are in devices/functors/.

#include "dynet_lite/graph/expression.h"

namespace dynet {
namespace detail {

/// Applies the built-in functor of that name. Errors begin with `name`.
Expression map(const char* name, const char* functor, const Expression& x, float constant = 0.F);
Expression map(const char* name, const char* functor, const Expression& a, const Expression& b,
               float constant = 0.F);

}  // namespace detail

/// Arithmetic. `*` is the matrix product, so the product of elements is cmult.
inline Expression operator+(const Expression& x, const Expression& y) {
  return detail::map("operator+", "add", x, y);
}
inline Expression operator-(const Expression& x, const Expression& y) {
  return detail::map("operator-", "subtract", x, y);
}
inline Expression operator/(const Expression& x, const Expression& y) {
  return detail::map("operator/", "cdiv", x, y);
}
inline Expression cmult(const Expression& x, const Expression& y) {
  return detail::map("cmult", "cmult", x, y);
}
inline Expression cdiv(const Expression& x, const Expression& y) {
  return detail::map("cdiv", "cdiv", x, y);
}
/// x to the power y; the smaller; the larger. At a tie the gradient goes to y.
inline Expression pow(const Expression& x, const Expression& y) {
  return detail::map("pow", "pow", x, y);
}
inline Expression min(const Expression& x, const Expression& y) {
  return detail::map("min", "min", x, y);
}
inline Expression max(const Expression& x, const Expression& y) {
  return detail::map("max", "max", x, y);
}
/// Adds a vector to each column.
inline Expression colwise_add(const Expression& x, const Expression& bias) {
  return detail::map("colwise_add", "add", x, bias);
}

/// Arithmetic with one number for all elements.
inline Expression operator+(const Expression& x, real y) {
  return detail::map("operator+", "shift", x, y);
}
inline Expression operator+(real x, const Expression& y) { return y + x; }
inline Expression operator-(const Expression& x, real y) {
  return detail::map("operator-", "shift", x, -y);
}
inline Expression operator-(real x, const Expression& y) {
  return detail::map("operator-", "subtract_from", y, x);
}
inline Expression operator-(const Expression& x) {
  return detail::map("operator-", "scale", x, -1.F);
}
inline Expression operator*(const Expression& x, float y) {
  return detail::map("operator*", "scale", x, y);
}
inline Expression operator*(float x, const Expression& y) { return y * x; }
inline Expression operator/(const Expression& x, float y) {
  return detail::map("operator/", "divide_by", x, y);
}

/// As in <cmath>, and x^2 and x^3.
inline Expression abs(const Expression& x) { return detail::map("abs", "abs", x); }
inline Expression square(const Expression& x) { return detail::map("square", "square", x); }
inline Expression cube(const Expression& x) { return detail::map("cube", "cube", x); }
inline Expression sqrt(const Expression& x) { return detail::map("sqrt", "sqrt", x); }
inline Expression exp(const Expression& x) { return detail::map("exp", "exp", x); }
inline Expression log(const Expression& x) { return detail::map("log", "log", x); }
inline Expression erf(const Expression& x) { return detail::map("erf", "erf", x); }
inline Expression lgamma(const Expression& x) { return detail::map("lgamma", "lgamma", x); }

/// In radians.
inline Expression sin(const Expression& x) { return detail::map("sin", "sin", x); }
inline Expression cos(const Expression& x) { return detail::map("cos", "cos", x); }
inline Expression tan(const Expression& x) { return detail::map("tan", "tan", x); }
inline Expression asin(const Expression& x) { return detail::map("asin", "asin", x); }
inline Expression acos(const Expression& x) { return detail::map("acos", "acos", x); }
inline Expression atan(const Expression& x) { return detail::map("atan", "atan", x); }
inline Expression sinh(const Expression& x) { return detail::map("sinh", "sinh", x); }
inline Expression cosh(const Expression& x) { return detail::map("cosh", "cosh", x); }
inline Expression tanh(const Expression& x) { return detail::map("tanh", "tanh", x); }
inline Expression asinh(const Expression& x) { return detail::map("asinh", "asinh", x); }
inline Expression acosh(const Expression& x) { return detail::map("acosh", "acosh", x); }
inline Expression atanh(const Expression& x) { return detail::map("atanh", "atanh", x); }

/// 1 / (1 + exp(-x)).
inline Expression logistic(const Expression& x) { return detail::map("logistic", "logistic", x); }
/// log(logistic(x)).
inline Expression log_sigmoid(const Expression& x) {
  return detail::map("log_sigmoid", "log_sigmoid", x);
}
/// max(x, 0).
inline Expression rectify(const Expression& x) { return detail::map("rectify", "rectify", x); }
/// x / (1 + |x|).
inline Expression softsign(const Expression& x) { return detail::map("softsign", "softsign", x); }
/// x if it is positive, else alpha * (exp(x) - 1).
inline Expression elu(const Expression& x, float alpha = 1.F) {
  return detail::map("elu", "elu", x, alpha);
}
/// The scaled elu that keeps a mean of 0 and a variance of 1.
inline Expression selu(const Expression& x) {
  return detail::map("selu", "elu", x, 1.67326324F) * 1.05070099F;
}
/// x * logistic(beta * x).
inline Expression silu(const Expression& x, float beta = 1.F) {
  return detail::map("silu", "silu", x, beta);
}

/// To the nearest integer, halves away from zero; down; up.
Expression round(const Expression& x, GradientMode gradient_mode);
Expression floor(const Expression& x, GradientMode gradient_mode);
Expression ceil(const Expression& x, GradientMode gradient_mode);

/// The same value, with no gradient; with the gradient times `factor`; with it negated.
Expression nobackprop(const Expression& x);
inline Expression scale_gradient(const Expression& x, float factor = 1.F) {
  return detail::map("scale_gradient", "scale_gradient", x, factor);
}
inline Expression flip_gradient(const Expression& x) {
  return detail::map("flip_gradient", "scale_gradient", x, -1.F);
}

}  // namespace dynet
