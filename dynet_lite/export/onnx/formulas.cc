#include "dynet_lite/export/onnx/formulas.h"

#include <array>
#include <cmath>
#include <numbers>

#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet::onnx_export {
namespace nodes {

/// A number type whose arithmetic adds ONNX nodes. What the library computes from a float's bits,
/// it leaves to ONNX's own ops.
struct Number {
  Number(float x) : constant(x) {}
  Number(Graph& owner, Value node) : graph(&owner), value(std::move(node)) {}

  bool is(float x) const { return graph == nullptr && constant == x; }

  /// Null for a constant.
  Graph* graph = nullptr;
  Value value;
  float constant = 0;
};

using X = const Number&;

/// At least one argument is a node.
template <class... Numbers>
Number apply(const char* op, const Numbers&... arguments) {
  Graph* graph = nullptr;
  ((graph = arguments.graph != nullptr ? arguments.graph : graph), ...);
  Value result = graph->map(
      op, {(arguments.graph != nullptr ? arguments.value : graph->number(arguments.constant))...});
  result.type = Type::kFloat;
  return {*graph, result};
}

Number operator-(X x) { return apply("Neg", x); }
Number operator+(X a, X b) { return apply("Add", a, b); }
Number operator-(X a, X b) { return apply("Sub", a, b); }
Number operator*(X a, X b) { return apply("Mul", a, b); }
Number operator/(X a, X b) { return apply("Div", a, b); }
Number operator<(X a, X b) { return apply("Less", a, b); }
Number operator<=(X a, X b) { return apply("LessOrEqual", a, b); }
Number operator>(X a, X b) { return b < a; }
Number operator>=(X a, X b) { return b <= a; }
Number operator==(X a, X b) {
  return a.graph == nullptr && b.graph == nullptr ? Number(b.is(a.constant) ? 1.F : 0.F)
                                                  : apply("Equal", a, b);
}
Number select(X condition, X yes, X no) {
  if (condition.graph == nullptr) return condition.is(0) ? no : yes;
  return apply("Where", condition, yes, no);
}
Number zero_if(X condition, X x) { return select(condition, 0.F, x); }
Number min(X a, X b) { return apply("Min", a, b); }
Number max(X a, X b) { return b.is(0) ? apply("Relu", a) : apply("Max", a, b); }
Number pow(X a, X b) { return apply("Pow", a, b); }

Number abs(X x) { return apply("Abs", x); }
Number acos(X x) { return apply("Acos", x); }
Number acosh(X x) { return apply("Acosh", x); }
Number asin(X x) { return apply("Asin", x); }
Number asinh(X x) { return apply("Asinh", x); }
Number atan(X x) { return apply("Atan", x); }
Number atanh(X x) { return apply("Atanh", x); }
Number cosh(X x) { return apply("Cosh", x); }
Number cosine(X x) { return apply("Cos", x); }
Number erf(X x) { return apply("Erf", x); }
Number exp(X x) { return apply("Exp", x); }
Number floor(X x) { return apply("Floor", x); }
Number log(X x) { return apply("Log", x); }
Number logistic(X x) { return apply("Sigmoid", x); }
Number sign(X x) { return apply("Sign", x); }
Number sine(X x) { return apply("Sin", x); }
Number sinh(X x) { return apply("Sinh", x); }
Number sqrt(X x) { return apply("Sqrt", x); }
Number tan(X x) { return apply("Tan", x); }
Number tanh(X x) { return apply("Tanh", x); }

Number expm1(X x) { return tanh(0.5F * x) * (exp(x) + 1.F); }
Number log_of_normal(X x, X /*shift of 0*/) { return log(x); }
Number normal_cdf(X x) { return 0.5F * (1.F + erf(x * (1 / std::numbers::sqrt2_v<float>))); }
Number softplus_excess(X x) { return apply("Softplus", -abs(x)); }
Number with_sign_of(X magnitude, X x) { return select(x < 0.F, -magnitude, magnitude); }

}  // namespace nodes
}  // namespace dynet::onnx_export

template <>
struct dynet::math::LaneOf<dynet::onnx_export::nodes::Number> {
  using Type = onnx_export::nodes::Number;
};

namespace dynet::onnx_export {
namespace {

using nodes::Number;

template <template <class> class F, template <class> class... Others>
constexpr bool kIsAmong = (std::is_same_v<F<float>, Others<float>> || ...);

template <template <class> class F>
Number value_as_nodes(float constant, const Number& a, const Number& b) {
  const auto functor = detail::make_functor<F<Number>>(constant);
  if constexpr (kIsAmong<F, math::Lgamma, math::Polygamma, math::PoissonLoss, math::IndexValue>) {
    detail::refuse("ONNX has no such op; leave it out of the function");
  } else if constexpr (kIsAmong<F, math::PowerOfTwo>) {
    return pow(2.F, floor(log(min(max(a, 0x1p-80F), 0x1p80F)) * math::kLog2E));
  } else if constexpr (kIsAmong<F, math::Minimum, math::Maximum>) {
    return kIsAmong<F, math::Minimum> ? min(a, b) : max(a, b);
  } else {
    return detail::evaluate_part<detail::FunctorPart::kValue>(functor, a, b, a);
  }
}

template <template <class> class... Functors>
constexpr auto values_as_nodes(math::FunctorList<Functors...> /*list*/) {
  return std::array{&value_as_nodes<Functors>...};
}

Number fraction(const Number& x) { return x - floor(x); }

/// ONNX Runtime seeds a node by its place in its own graph, so neighbours would begin alike, and
/// two loops draw the same. So each node stretches that draw by a whole factor of its own, and adds
/// one with a fixed seed, which alone would repeat in every session.
Number uniform_like(Graph& graph, const Value& like) {
  const float seed = graph.new_seed();
  const Number fresh(graph, graph.map("RandomUniformLike", {like}));
  const Number own(graph, graph.add("RandomUniformLike", {like}, like.shape, {{"seed", seed}}));
  return fraction(fraction(fresh * (1024 + std::fmod(seed, 1024.F))) + own);
}

}  // namespace

Value add_functor(Graph& graph, const detail::Functor& functor, float constant, const Value& a,
                  const Value& b) {
  static constexpr auto kValues = values_as_nodes(math::BuiltInFunctors());
  detail::check(functor.loops == nullptr,
                "a functor of your own has no ONNX op; write it in the built-in ops");
  return kValues[functor.index](constant, {graph, a}, {graph, b}).value;
}

Value add_noise(Graph& graph, const detail::Distribution& distribution, const Value& like) {
  using Kind = detail::Distribution::Kind;
  const auto [kind, location, scale, highest] = distribution;
  detail::check(kind != Kind::kTruncatedNormal,
                "ONNX has no such op; pass its samples in as an input");
  const Number drawn = uniform_like(graph, like);
  if (kind == Kind::kBernoulli) return select(drawn < location, scale, 0.F).value;
  Number standard = drawn;
  if (kind != Kind::kUniform) standard = -log(min(max(drawn, 0x1p-24F), 1 - 0x1p-24F));
  if (kind == Kind::kGumbel) standard = -log(standard);
  if (kind == Kind::kNormal) {  // By Box and Muller's transform.
    const Number radius = sqrt(2.F * standard);
    standard = radius * cosine(uniform_like(graph, like) * (2 * std::numbers::pi_v<float>));
  }
  const Number sample = standard * scale + location;
  return (kind == Kind::kUniform ? min(sample, highest) : sample).value;
}

}  // namespace dynet::onnx_export
