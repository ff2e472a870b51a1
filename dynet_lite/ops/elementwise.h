#pragma once

// Functions of each element. The formulas are in devices/functors/.

#include "dynet_lite/graph/expression.h"

namespace dynet {
namespace detail {

/// A constant of the shape {1}, in the graph and on the device of x.
Expression number_beside(const Expression& x, float number, const char* function);
Expression raise(const Expression& x, float exponent);

}  // namespace detail

/// x + y, for each element. Two arguments broadcast along every axis where one has extent 1.
Expression operator+(const Expression& x, const Expression& y);
/// x - y, for each element. The arguments broadcast.
Expression operator-(const Expression& x, const Expression& y);
/// x / y, for each element. The arguments broadcast.
Expression operator/(const Expression& x, const Expression& y);
/// x times y, for each element; `*` is the matrix product. The arguments broadcast.
Expression cmult(const Expression& x, const Expression& y);
/// x / y, for each element. The arguments broadcast.
Expression cdiv(const Expression& x, const Expression& y);
/// x to the power y, for each element. The arguments broadcast.
Expression pow(const Expression& x, const Expression& y);
/// The smaller of each pair of elements, which broadcast. At a tie the gradient goes to y.
Expression min(const Expression& x, const Expression& y);
/// The larger of each pair of elements, which broadcast. At a tie the gradient goes to y.
Expression max(const Expression& x, const Expression& y);
/// Adds a vector {m} to each column of x {m,n}.
Expression colwise_add(const Expression& x, const Expression& bias);

/// Adds a number to each element.
Expression operator+(const Expression& x, real y);
/// Adds each element to a number.
Expression operator+(real x, const Expression& y);
/// Subtracts a number from each element.
Expression operator-(const Expression& x, real y);
/// Subtracts each element from a number.
Expression operator-(real x, const Expression& y);
/// Negates each element.
Expression operator-(const Expression& x);
/// Multiplies each element by a number.
Expression operator*(const Expression& x, float y);
/// Multiplies a number by each element.
Expression operator*(float x, const Expression& y);
/// Divides each element by a number.
Expression operator/(const Expression& x, float y);

// DyNet lacks these. They are templates, so that they give way to a program's own.

/// Divides a number by each element.
template <class = void>
Expression operator/(float x, const Expression& y) {
  return detail::number_beside(y, x, "operator/") / y;
}
/// Raises each element to a power.
template <class = void>
Expression pow(const Expression& x, float y) {
  return detail::raise(x, y);
}
/// The smaller of each element and a number. At a tie there is no gradient.
template <class = void>
Expression min(const Expression& x, float y) {
  return min(x, detail::number_beside(x, y, "min"));
}
/// The smaller of a number and each element. At a tie the gradient passes.
template <class = void>
Expression min(float x, const Expression& y) {
  return min(detail::number_beside(y, x, "min"), y);
}
/// The larger of each element and a number. At a tie there is no gradient.
template <class = void>
Expression max(const Expression& x, float y) {
  return max(x, detail::number_beside(x, y, "max"));
}
/// The larger of a number and each element. At a tie the gradient passes.
template <class = void>
Expression max(float x, const Expression& y) {
  return max(detail::number_beside(y, x, "max"), y);
}
/// Makes x stand for the new node x + y, where y is an expression or a number.
template <class Y>
Expression& operator+=(Expression& x, const Y& y) {
  return x = x + y;
}
/// Makes x stand for the new node x - y, where y is an expression or a number.
template <class Y>
Expression& operator-=(Expression& x, const Y& y) {
  return x = x - y;
}
/// Makes x stand for the new node x * y, which for an expression y is the matrix product.
template <class Y>
Expression& operator*=(Expression& x, const Y& y) {
  return x = x * y;
}
/// Makes x stand for the new node x / y, where y is an expression or a number.
template <class Y>
Expression& operator/=(Expression& x, const Y& y) {
  return x = x / y;
}

/// The absolute value of each element.
Expression abs(const Expression& x);
/// The square of each element.
Expression square(const Expression& x);
/// The cube of each element.
Expression cube(const Expression& x);
/// The square root of each element.
Expression sqrt(const Expression& x);
/// The exponential of each element.
Expression exp(const Expression& x);
/// The natural logarithm of each element.
Expression log(const Expression& x);
/// The error function of each element.
Expression erf(const Expression& x);
/// The logarithm of the gamma function of each element.
Expression lgamma(const Expression& x);

/// The sine of each element, which is in radians.
Expression sin(const Expression& x);
/// The cosine of each element, which is in radians.
Expression cos(const Expression& x);
/// The tangent of each element, which is in radians.
Expression tan(const Expression& x);
/// The arc sine of each element, in radians.
Expression asin(const Expression& x);
/// The arc cosine of each element, in radians.
Expression acos(const Expression& x);
/// The arc tangent of each element, in radians.
Expression atan(const Expression& x);
/// The hyperbolic sine of each element.
Expression sinh(const Expression& x);
/// The hyperbolic cosine of each element.
Expression cosh(const Expression& x);
/// The hyperbolic tangent of each element.
Expression tanh(const Expression& x);
/// The inverse hyperbolic sine of each element.
Expression asinh(const Expression& x);
/// The inverse hyperbolic cosine of each element.
Expression acosh(const Expression& x);
/// The inverse hyperbolic tangent of each element.
Expression atanh(const Expression& x);

/// The sigmoid 1 / (1 + exp(-x)), for each element.
Expression logistic(const Expression& x);
/// log(logistic(x)) for each element, without overflow.
Expression log_sigmoid(const Expression& x);
/// The ReLU max(x, 0), for each element.
Expression rectify(const Expression& x);
/// x / (1 + |x|), for each element.
Expression softsign(const Expression& x);
/// x where it is positive, and elsewhere alpha * (exp(x) - 1).
Expression elu(const Expression& x, float alpha = 1.F);
/// The scaled elu that keeps a mean of 0 and a variance of 1, for each element.
Expression selu(const Expression& x);
/// The swish x * logistic(beta * x), for each element.
Expression silu(const Expression& x, float beta = 1.F);

/// Rounds each element to the nearest integer, and halves away from zero.
Expression round(const Expression& x, GradientMode gradient_mode);
/// Rounds each element down to an integer.
Expression floor(const Expression& x, GradientMode gradient_mode);
/// Rounds each element up to an integer.
Expression ceil(const Expression& x, GradientMode gradient_mode);

/// The value of x, through which no gradient flows: a detach.
Expression nobackprop(const Expression& x);
/// The value of x, whose gradient is multiplied by `factor` on its way back.
Expression scale_gradient(const Expression& x, float factor = 1.F);
/// The value of x, whose gradient is negated on its way back.
Expression flip_gradient(const Expression& x);

}  // namespace dynet
