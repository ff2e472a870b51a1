#include "dynet_lite/ops/elementwise.h"

#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/ops/composing.h"

namespace dynet {

using namespace detail;

namespace {

template <template <class> class F>
Expression step_function(const Arguments& x, GradientMode gradient_mode) {
  return compose(x, [&] {
    const Expression y = map<F>(x);
    return gradient_mode == straight_through_gradient ? y : nobackprop(y);
  });
}

}  // namespace

Expression detail::number_beside(const Expression& x, float number, const char* function) {
  ComputationGraph& graph = graph_of(x, function);
  return compose(
      graph, [&] { return constant(graph, {1}, number, x.device()); }, function);
}

Expression detail::raise(const Expression& x, float exponent) {
  return compose(Arguments(x, "pow"), [&] {
    if (exponent == 2) return square(x);
    return exponent == 3 ? cube(x) : pow(x, number_beside(x, exponent, "pow"));
  });
}

Expression operator+(const Expression& x, const Expression& y) { return map<math::Add>({x, y}); }
Expression operator-(const Expression& x, const Expression& y) {
  return map<math::Subtract>({x, y});
}
Expression operator/(const Expression& x, const Expression& y) { return map<math::Divide>({x, y}); }
Expression cmult(const Expression& x, const Expression& y) { return map<math::Multiply>({x, y}); }
Expression cdiv(const Expression& x, const Expression& y) { return map<math::Divide>({x, y}); }
Expression pow(const Expression& x, const Expression& y) { return map<math::Pow>({x, y}); }
Expression min(const Expression& x, const Expression& y) { return map<math::Minimum>({x, y}); }
Expression max(const Expression& x, const Expression& y) { return map<math::Maximum>({x, y}); }
Expression colwise_add(const Expression& x, const Expression& bias) {
  return map<math::Add>({x, bias});
}

Expression operator+(const Expression& x, real y) { return map<math::Shift>(x, y); }
Expression operator+(real x, const Expression& y) { return y + x; }
Expression operator-(const Expression& x, real y) { return map<math::DecreaseBy>(x, y); }
Expression operator-(real x, const Expression& y) { return map<math::SubtractFrom>(y, x); }
Expression operator-(const Expression& x) { return map<math::Negate>(x); }
Expression operator*(const Expression& x, float y) { return map<math::Scale>(x, y); }
Expression operator*(float x, const Expression& y) { return y * x; }
Expression operator/(const Expression& x, float y) { return map<math::DivideBy>(x, y); }

Expression abs(const Expression& x) { return map<math::Abs>(x); }
Expression square(const Expression& x) { return map<math::Square>(x); }
Expression cube(const Expression& x) { return map<math::Cube>(x); }
Expression sqrt(const Expression& x) { return map<math::Sqrt>(x); }
Expression exp(const Expression& x) { return map<math::Exp>(x); }
Expression log(const Expression& x) { return map<math::Log>(x); }
Expression erf(const Expression& x) { return map<math::Erf>(x); }
Expression lgamma(const Expression& x) { return map<math::Lgamma>(x); }

Expression sin(const Expression& x) { return map<math::Sin>(x); }
Expression cos(const Expression& x) { return map<math::Cos>(x); }
Expression tan(const Expression& x) { return map<math::Tan>(x); }
Expression asin(const Expression& x) { return map<math::Asin>(x); }
Expression acos(const Expression& x) { return map<math::Acos>(x); }
Expression atan(const Expression& x) { return map<math::Atan>(x); }
Expression sinh(const Expression& x) { return map<math::Sinh>(x); }
Expression cosh(const Expression& x) { return map<math::Cosh>(x); }
Expression tanh(const Expression& x) { return map<math::Tanh>(x); }
Expression asinh(const Expression& x) { return map<math::Asinh>(x); }
Expression acosh(const Expression& x) { return map<math::Acosh>(x); }
Expression atanh(const Expression& x) { return map<math::Atanh>(x); }

Expression logistic(const Expression& x) { return map<math::Logistic>(x); }
Expression log_sigmoid(const Expression& x) { return map<math::LogSigmoid>(x); }
Expression rectify(const Expression& x) { return map<math::Rectify>(x); }
Expression softsign(const Expression& x) { return map<math::Softsign>(x); }
Expression elu(const Expression& x, float alpha) { return map<math::Elu>(x, alpha); }
Expression selu(const Expression& x) {
  return compose(x, [&] { return elu(x, 1.67326324F) * 1.05070099F; });
}
Expression silu(const Expression& x, float beta) { return map<math::Silu>(x, beta); }

Expression round(const Expression& x, GradientMode gradient_mode) {
  return step_function<math::Round>(x, gradient_mode);
}
Expression floor(const Expression& x, GradientMode gradient_mode) {
  return step_function<math::Floor>(x, gradient_mode);
}
Expression ceil(const Expression& x, GradientMode gradient_mode) {
  return step_function<math::Ceil>(x, gradient_mode);
}

Expression nobackprop(const Expression& x) { return add<StopGradientOp>(x); }
Expression scale_gradient(const Expression& x, float factor) {
  return map<math::ScaleGradient>(x, factor);
}
Expression flip_gradient(const Expression& x) { return map<math::ScaleGradient>(x, -1.F); }

}  // namespace dynet
