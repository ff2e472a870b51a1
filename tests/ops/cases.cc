// The table of ops. A row is
//
//   OP((the arguments' shapes), the result's shape, the op on x[0], x[1]..., its element (i, j, k))
//
// where the last is in doubles, for example b. UNARY is a row for a function of each element.

#include "ops/cases.h"

#include "dynet_lite/functor.h"
#include "dynet_lite/ops.h"
#include "ops/own_nodes.h"
#include "ops/references.h"

#define LIST(...) __VA_ARGS__
#define BUILD(...)                                                                \
  []([[maybe_unused]] ComputationGraph& g, [[maybe_unused]] const Expressions& x, \
     [[maybe_unused]] unsigned R, [[maybe_unused]] unsigned C) { return __VA_ARGS__; }
#define OP(arguments, result, op, ...)                                                          \
  table.emplace_back(OpCase{#op,                                                                \
                            {LIST arguments},                                                   \
                            result,                                                             \
                            BUILD(op),                                                          \
                            []([[maybe_unused]] const Examples& x, const Where& at) -> double { \
                              [[maybe_unused]] const unsigned R = at.R, C = at.C, b = at.b,     \
                                                              i = at.i, j = at.j, k = at.k;     \
                              return __VA_ARGS__;                                               \
                            }})
#define UNARY(op, ...) OP((m), m, op, [](double v) { return __VA_ARGS__; }(x[0](i, j))).over(-3, 3)
#define TERM(t, ...) [&]([[maybe_unused]] unsigned t) -> double { return __VA_ARGS__; }
#define SUM(t, count, ...) sum_of(count, TERM(t, __VA_ARGS__))
#define MAX(t, count, ...) max_of(count, TERM(t, __VA_ARGS__))

namespace dynet::test {
namespace {

using Indices = std::vector<unsigned>;
using Lists = std::vector<Indices>;

const NoiseSeed kSeed(7);
const unsigned kOne = 1;
const Indices kLabels = {2, 0, 1};
const Indices kEnds = {0, 2};
const Lists kLists = {{0, 1, 2}, {2, 2, 0}, {1, 0, 1}};
const std::vector<float> kValues = {4, 5, 6};
const float kValue = 2.5F;

Dim D(unsigned rows) { return {rows}; }
Dim D(unsigned rows, unsigned columns) { return {rows, columns}; }
Dim D(unsigned rows, unsigned columns, unsigned depth) { return {rows, columns, depth}; }

/// x plus rows + 1 times the identity.
Expression dominant(const Expression& x) {
  const unsigned n = x.dim().rows();
  Indices diagonal;
  for (unsigned i = 0; i < n; ++i) diagonal.push_back(i * (n + 1));
  return x + input(*x.pg, {n, n}, diagonal, std::vector<float>(n, static_cast<float>(n + 1)));
}

/// 0, 1, 2, 0, 1, ...
Indices cycle(unsigned count) {
  Indices indices;
  for (unsigned i = 0; i < count; ++i) indices.push_back(i % 3);
  return indices;
}

double huber(double d, double c) { return std::abs(d) < c ? d * d / 2 : c * (std::abs(d) - c / 2); }

/// Has the value `hard` and the gradient of x.
double straight(double hard, const Example& x, unsigned i, unsigned j) {
  return hard + x(i, j) - x.fixed()(i, j);
}

template <class Score>
double hinge_of(unsigned count, unsigned label, double margin, const Score& score) {
  return SUM(t, count, t == label ? 0 : std::max(0.0, margin - score(label) + score(t)));
}

template <class Score>
double softmax_of(unsigned count, unsigned which, const Score& score) {
  return std::exp(score(which)) / SUM(t, count, std::exp(score(t)));
}

template <class Score>
double is_largest(unsigned count, unsigned which, const Score& score) {
  return score(which) == max_of(count, score) ? 1 : 0;
}

struct Leaky {
  static constexpr const char* name = "leaky";
  float leak;
  float value(float x) const { return x > 0 ? x : leak * x; }
  float slope(float x, float /*y*/) const { return x > 0 ? 1 : leak; }
  Expression slope_expression(const Expressions& xs, const Expression& /*y*/,
                              unsigned /*i*/) const {
    return where(xs[0] > 0.F, 1.F, leak);
  }
};

struct Hypot {
  static constexpr const char* name = "hypot";
  static float value(float a, float b) { return std::hypot(a, b); }
  static float slope_a(float a, float /*b*/, float y) { return a / y; }
  static float slope_b(float /*a*/, float b, float y) { return b / y; }
  static Expression slope_expression(const Expressions& xs, const Expression& y, unsigned i) {
    return xs[i] / y;
  }
};

}  // namespace

std::vector<OpCase> op_cases(unsigned R, unsigned C) {
  const Dim s = D(1), v = D(R), u = D(C), row = D(1, C), m = D(R, C), cube3 = D(R, C, 2);
  const Dim h = D(3), gates = D(4 * R);
  std::vector<OpCase> table;
  // clang-format off

  // Functions of each element.
  UNARY(abs(x[0]), std::abs(v));
  UNARY(square(x[0]), v * v);
  UNARY(cube(x[0]), v * v * v);
  UNARY(sqrt(x[0]), std::sqrt(v)).over(0.1, 3);
  UNARY(exp(x[0]), std::exp(v));
  UNARY(log(x[0]), std::log(v)).over(0.1, 3);
  UNARY(erf(x[0]), std::erf(v));
  UNARY(lgamma(x[0]), std::lgamma(v)).over(0.2, 9);
  UNARY(lgamma(x[0] - 2), std::lgamma(v - 2)).over(0.1, 0.9);
  UNARY(sin(x[0]), std::sin(v));
  UNARY(cos(x[0]), std::cos(v));
  UNARY(tan(x[0]), std::tan(v)).over(-1, 1);
  UNARY(asin(x[0]), std::asin(v)).over(-0.9, 0.9);
  UNARY(acos(x[0]), std::acos(v)).over(-0.9, 0.9);
  UNARY(atan(x[0]), std::atan(v));
  UNARY(sinh(x[0]), std::sinh(v));
  UNARY(cosh(x[0]), std::cosh(v));
  UNARY(tanh(x[0]), std::tanh(v));
  UNARY(asinh(x[0]), std::asinh(v));
  UNARY(acosh(x[0]), std::acosh(v)).over(1.1, 4);
  UNARY(atanh(x[0]), std::atanh(v)).over(-0.9, 0.9);
  UNARY(logistic(x[0]), sigmoid(v));
  UNARY(log_sigmoid(x[0]), std::log(sigmoid(v)));
  UNARY(rectify(x[0]), std::max(v, 0.0));
  UNARY(softsign(x[0]), v / (1 + std::abs(v)));
  UNARY(elu(x[0], 0.5F), v > 0 ? v : 0.5 * std::expm1(v));
  UNARY(selu(x[0]), 1.0507009873554805 * (v > 0 ? v : 1.6732632423543772 * std::expm1(v)));
  UNARY(silu(x[0], 2), v * sigmoid(2 * v));
  UNARY(gelu(x[0]), v * std::erfc(-v / std::sqrt(2)) / 2);
  UNARY(gelu_tanh(x[0]), v * (1 + std::tanh(std::sqrt(2 / std::acos(-1)) * (v + 0.044715 * v * v * v))) / 2);
  UNARY(softplus(x[0]), std::log1p(std::exp(v)));
  UNARY(leaky_relu(x[0], 0.25F), v > 0 ? v : v / 4);
  UNARY(log1p(x[0]), std::log1p(v)).over(-0.9, 3);
  UNARY(expm1(x[0]), std::expm1(v));
  UNARY(digamma(x[0]), digamma_of(v)).over(0.3, 9);
  UNARY(clamp(x[0], -1, 2), std::clamp(v, -1.0, 2.0));
  UNARY(max(x[0], 1.F) + min(x[0], 0.5F) + max(-2.F, x[0]) + min(-1.F, x[0]), std::max(v, 1.0) + std::min(v, 0.5) + std::max(v, -2.0) + std::min(v, -1.0));
  UNARY(pow(x[0], 2.F) + pow(x[0], 3.F) + pow(x[0], 1.5F) + 2.F / x[0], v * v + v * v * v + std::pow(v, 1.5) + 2 / v).over(0.5, 2);
  UNARY(where(x[0] > 0.5F, log(x[0] - 0.25F), sqrt(1.F - x[0])), v > 0.5 ? std::log(v - 0.25) : std::sqrt(1 - v));
  UNARY(where(x[0] < 1.F, x[0], 2.F) + where(0.F <= x[0], 3.F, exp(x[0])), (v < 1 ? v : 2) + (v >= 0 ? 3 : std::exp(v)));
  UNARY((2 - x[0]) * 3 + 0.5F * (1 + -x[0]) / 4 - 1, (2 - v) * 3 + 0.5 * (1 - v) / 4 - 1);
  UNARY(cmult(x[0], x[0]) + x[0], v * v + v);
  UNARY(tanh(apply_functor(Leaky{0.25F}, x[0] + 1)), std::tanh(v > -1 ? v + 1 : (v + 1) / 4));
  UNARY(to_device(x[0], default_device), v);

  // Gradients that are not those of the value.
  OP((m), m, round(x[0], straight_through_gradient), straight(std::round(x[0].fixed()(i, j)), x[0], i, j)).over(-3, 3);
  OP((m), m, floor(x[0], straight_through_gradient), straight(std::floor(x[0].fixed()(i, j)), x[0], i, j)).over(-3, 3);
  OP((m), m, ceil(x[0], zero_gradient), std::ceil(x[0].fixed()(i, j))).over(-3, 3);
  OP((m), m, cmult(nobackprop(x[0]), x[0]), x[0].fixed()(i, j) * x[0](i, j));
  OP((m), m, flip_gradient(x[0]), 2 * x[0].fixed()(i, j) - x[0](i, j));
  OP((m), m, scale_gradient(x[0], 3), 3 * x[0](i, j) - 2 * x[0].fixed()(i, j));
  OP((v), v, argmax(x[0], zero_gradient), is_largest(R, i, TERM(t, x[0].fixed()(t))));
  OP((v), s, pick(x[0], argmax_index(x[0])), MAX(t, R, x[0](t)));
  OP((v), v, x[0] + to_float(index_input(g, &kOne)), x[0](i) + 1);
  OP((m), m, argmax(x[0], straight_through_gradient), straight(is_largest(R, i, TERM(t, x[0].fixed()(t, j))), x[0], i, j));

  // Arithmetic that broadcasts.
  OP((m, m), m, x[0] + x[1], x[0](i, j) + x[1](i, j));
  OP((m, m), m, tanh(x[0] + (x[0] + x[1])), std::tanh(2 * x[0](i, j) + x[1](i, j)));
  OP((v, row), m, x[0] - x[1], x[0](i) - x[1](0, j));
  OP((cube3, row), cube3, cmult(x[0], x[1]), x[0](i, j, k) * x[1](0, j));
  OP((m, v), m, cdiv(x[0], x[1]), x[0](i, j) / x[1](i)).over(0.5, 2);
  OP((s, m), m, x[0] / x[1], x[0]() / x[1](i, j)).over(0.5, 2);
  OP((m, s), m, pow(x[0], x[1]), std::pow(x[0](i, j), x[1]())).over(0.5, 2);
  OP((m, m), m, min(x[0], x[1]), std::min(x[0](i, j), x[1](i, j)));
  OP((m, v), m, max(x[0], x[1]), std::max(x[0](i, j), x[1](i)));
  OP((m, v, row), m, clamp(x[0], x[1] - 1, x[2] + 1), std::clamp(x[0](i, j), x[1](i) - 1, x[2](0, j) + 1));
  OP((m, v, row), m, where(x[0] >= x[1], x[2], x[0]), x[0](i, j) >= x[1](i) ? x[2](0, j) : x[0](i, j));
  OP((m, v), m, (x[0] < x[1]) + 2 * (max(x[0], x[1]) == x[0]) + 4 * (min(x[0], x[1]) != x[0]), x[0](i, j) < x[1](i) ? 1 : 6);
  OP((m, v), m, colwise_add(x[0], x[1]), x[0](i, j) + x[1](i));
  OP((m, row), m, apply_functor(Hypot{}, x[0], x[1]), std::hypot(x[0](i, j), x[1](0, j)));

  // Inputs.
  OP((h), h, x[0] + input(g, 2.F) * input(g, &kValue), x[0](i) + 5);
  OP((h), h, cmult(x[0], input(g, {3}, kValues)) + input(g, {3}, &kValues), (x[0](i) + 1) * kValues[i]);
  OP((v), v, x[0] + input(g, {R}, kEnds, {7, 8}, -1), x[0](i) + (i == 0 ? 7 : i == 2 ? 8 : -1));
  OP((v), v, x[0] + one_hot(g, R, 1), x[0](i) + (i == 1));
  OP((v), v, x[0] + one_hot(g, R, kLabels), x[0](i) + (i == kLabels[b])).with_batch(kBatch);
  OP((v), v, cmult(x[0], constant(g, {R}, 3)) + ones(g, {R}) + zeros(g, {R}) + zeroes(g, {1}), 3 * x[0](i) + 1);

  // Products and linear algebra.
  OP((m, u), v, x[0] * x[1], SUM(t, C, x[0](i, t) * x[1](t)));
  OP((D(C, R), D(R, 2)), D(C, 2), x[0] * x[1], SUM(t, R, x[0](i, t) * x[1](t, j)));
  OP((v, m, u, D(R, 3), h), v, affine_transform(x), x[0](i) + SUM(t, C, x[1](i, t) * x[2](t)) + SUM(t, 3, x[3](i, t) * x[4](t)));
  OP((v, m, D(C, 2)), D(R, 2), affine_transform({x[0], x[1], x[2]}), x[0](i) + SUM(t, C, x[1](i, t) * x[2](t, j)));
  OP((v, m, D(C, 1)), v, affine_transform({x[0], x[1], x[2]}), x[0](i) + SUM(t, C, x[1](i, t) * x[2](t)));
  OP((D(2, R, 3), D(R, C, 3)), D(2, C, 3), matmul(x[0], x[1]), SUM(t, R, x[0](i, t, k) * x[1](t, j, k)));
  OP((D(2, R), cube3), D(2, C, 2), matmul(x[0], x[1]), SUM(t, R, x[0](i, t) * x[1](t, j, k)));
  OP((D(2, R, 2), Dim({R, 1, 1, 3})), Dim({2, 1, 2, 3}), matmul(x[0], x[1]), SUM(t, R, x[0](i, t, k % 2) * x[1](t, 0, 0, k / 2)));
  OP((v, v), s, dot_product(x[0], x[1]), SUM(t, R, x[0](t) * x[1](t)));
  OP((m, m), s, trace_of_product(x[0], x[1]), SUM(t, R * C, x[0].flat(t) * x[1].flat(t)));
  OP((v, v), v, circ_conv(x[0], x[1]), SUM(t, R, x[0](t) * x[1]((i + R - t) % R)));
  OP((v, v), v, circ_corr(x[0], x[1]), SUM(t, R, x[0](t) * x[1]((i + t) % R)));
  OP((cube3, D(2)), m, contract3d_1d(x[0], x[1]), SUM(t, 2, x[0](i, j, t) * x[1](t)));
  OP((cube3, D(2), m), m, contract3d_1d(x[0], x[1], x[2]), SUM(t, 2, x[0](i, j, t) * x[1](t)) + x[2](i, j));
  OP((cube3, D(2), u, v), v, contract3d_1d_1d(x[0], x[1], x[2], x[3]), SUM(t, 2, SUM(n, C, x[0](i, n, t) * x[1](t) * x[2](n))) + x[3](i));
  OP((D(R / 2, R / 2)), D(R / 2, R / 2), inverse(dominant(x[0])), 0).by(inverse_of);
  OP((D(R / 2, R / 2)), s, logdet(dominant(x[0])), 0).by(logdet_of);

  // Sums and moments.
  OP((m, m, m), m, sum(x), SUM(t, 3, x[t](i, j)));
  OP((v, v, v, v, v), v, average(x), SUM(t, 5, x[t](i)) / 5);
  OP((m), s, sum_elems(x[0]), SUM(t, R * C, x[0].flat(t)));
  OP((m), s, mean_elems(x[0]), SUM(t, R * C, x[0].flat(t)) / (R * C));
  OP((m), s, moment_elems(x[0], 5), SUM(t, R * C, std::pow(x[0].flat(t), 5)) / (R * C));
  OP((m), s, std_elems(x[0]), std_of(R * C, TERM(t, x[0].flat(t))));
  OP((m), m, sum_batches(x[0]), SUM(t, x[0].batch(), x[0].of(t)(i, j))).with_batch(1);
  OP((m), m, mean_batches(x[0]), SUM(t, x[0].batch(), x[0].of(t)(i, j)) / x[0].batch()).with_batch(1);
  OP((m), m, moment_batches(x[0], 2), SUM(t, x[0].batch(), sq(x[0].of(t)(i, j))) / x[0].batch()).with_batch(1);
  OP((m), m, std_batches(x[0]), std_of(x[0].batch(), TERM(t, x[0].of(t)(i, j)))).with_batch(1);
  OP((cube3), u, sum_dim(x[0], {0, 2}), SUM(t, R, x[0](t, i, 0) + x[0](t, i, 1)));
  OP((m), v, sum_dim(x[0], {1}, true), SUM(n, x[0].batch(), SUM(t, C, x[0].of(n)(i, t)))).with_batch(1);
  OP((cube3), D(R, 2), mean_dim(x[0], {1}), SUM(t, C, x[0](i, t, j)) / C);
  OP((m), u, mean_dim(x[0], {0}, false, 2), SUM(t, R, x[0](t, i)) / 2);
  OP((m), u, moment_dim(x[0], {0}, 3), SUM(t, R, std::pow(x[0](t, i), 3)) / R);
  OP((m), v, moment_dim(x[0], {1}, 1, true, 2), SUM(n, x[0].batch(), SUM(t, C, x[0].of(n)(i, t))) / 2).with_batch(1);
  OP((cube3), D(R, 2), std_dim(x[0], {1}), std_of(C, TERM(t, x[0](i, t, j))));
  OP((m), u, std_dim(x[0], {0}, false, R + 2), std_of(R + 2, TERM(t, t < R ? x[0](t, i) : 0)));
  OP((m), u, sum_rows(x[0]), SUM(t, R, x[0](t, i)));
  OP((m), v, sum_cols(x[0]), SUM(t, C, x[0](i, t)));
  OP((m), v, average_cols(x[0]), SUM(t, C, x[0](i, t)) / C);
  OP((m), m, cumsum(x[0], 0), SUM(t, i + 1, x[0](t, j)));
  OP((cube3), cube3, cumsum(x[0], 1), SUM(t, j + 1, x[0](i, t, k)));
  OP((m), s, squared_norm(x[0]), SUM(t, R * C, sq(x[0].flat(t))));
  OP((m), s, l2_norm(x[0]), std::sqrt(SUM(t, R * C, sq(x[0].flat(t)))));
  OP((v, v, v), v, layer_norm(x[0], x[1], x[2]), x[1](i) * (x[0](i) - SUM(t, R, x[0](t)) / R) / std_of(R, TERM(t, x[0](t))) + x[2](i));
  OP((cube3), D(1, C, 1), sum_keepdim(x[0], {0, 2}), SUM(t, R, x[0](t, j, 0) + x[0](t, j, 1)));
  OP((m), D(R, 1), mean_keepdim(x[0], {1}, true), SUM(n, x[0].batch(), SUM(t, C, x[0].of(n)(i, t))) / C / x[0].batch()).with_batch(1);
  OP((m), row, var_keepdim(x[0], {0}), sq(std_of(R, TERM(t, x[0](t, j)))));
  OP((D(R, 2), v, v), D(R, 2), layer_norm(x[0], x[1], x[2], 0), x[1](i) * standardized(R, i, 1e-5, TERM(t, x[0](t, j))) + x[2](i));
  OP((m, u, u), m, layer_norm(x[0], x[1], x[2], 1, 0.25F), x[1](j) * standardized(C, j, 0.25, TERM(t, x[0](i, t))) + x[2](j));
  OP((m, u), m, rms_norm(x[0], x[1], 1, 0.25F), x[1](j) * x[0](i, j) / std::sqrt(SUM(t, C, sq(x[0](i, t))) / C + 0.25));
  OP((m, u, u), m, batch_norm(x[0], x[1], x[2], 1), x[1](j) * standardized(R * x[0].batch(), b % x[0].batch() * R + i, 1e-5, TERM(t, x[0].of(t / R)(t % R, j))) + x[2](j));
  OP((D(R, 2), s), D(R, 2), weight_norm(x[0], x[1]), x[1]() * x[0](i, j) / std::sqrt(SUM(t, 2 * R, sq(x[0].flat(t)))));

  // The largest and the smallest.
  OP((cube3), D(R, 2), max_dim(x[0], 1), MAX(t, C, x[0](i, t, j)));
  OP((v), s, max_dim(x[0]), MAX(t, R, x[0](t)));
  OP((m), u, min_dim(x[0]), -MAX(t, R, -x[0](t, i)));
  OP((cube3), D(R, 1, 2), max_keepdim(x[0], 1), MAX(t, C, x[0](i, t, k)));
  OP((m), row, min_keepdim(x[0]), -MAX(t, R, -x[0](t, j)));
  OP((m, m, m), m, max(x), MAX(t, 3, x[t](i, j)));
  OP((m), D(R, 2), kmax_pooling(x[0], 2), top_two(C, j, TERM(t, x[0](i, t))));
  OP((v), D(2), kmax_pooling(x[0], 2, 0), top_two(R, i, TERM(t, x[0](t))));

  // Softmax and its kin.
  OP((D(R, 2)), D(R, 2), softmax(x[0]), softmax_of(R, i, TERM(t, x[0](t, j)))).over(-3, 3);
  OP((cube3), cube3, softmax(x[0], 1), softmax_of(C, j, TERM(t, x[0](i, t, k)))).over(-3, 3);
  OP((D(R, 2)), D(R, 2), log_softmax(x[0]), std::log(softmax_of(R, i, TERM(t, x[0](t, j))))).over(-3, 3);
  OP((m), m, exp(log_softmax(x[0], kEnds)), i == 0 || i == 2 ? softmax_of(2, i / 2, TERM(t, x[0](2 * t, j))) : 0);
  OP((m), u, logsumexp_dim(x[0], 0), std::log(SUM(t, R, std::exp(x[0](t, i)))));
  OP((cube3), m, logsumexp_dim(x[0], 2), std::log(SUM(t, 2, std::exp(x[0](i, j, t)))));
  OP((m), row, logsumexp_keepdim(x[0]), std::log(SUM(t, R, std::exp(x[0](t, j)))));
  OP((D(4, 2), D(4, R), D(2, R)), D(2, 2), attention(x[0], x[1], x[2], {.heads = 2, .causal = true}),
     SUM(t, R - 1 + j, x[2](i, t) * softmax_of(R - 1 + j, t, TERM(n, SUM(f, 2, x[0](2 * i + f, j) * x[1](2 * i + f, n)) / std::sqrt(2)))));
  OP((v, m, D(2, C), u), D(2, 1), attention(x[0], x[1], x[2], {.mask = x[3]}),
     SUM(t, C, x[2](i, t) * softmax_of(C, t, TERM(n, SUM(f, R, x[0](f) * x[1](f, n)) / std::sqrt(R) + x[3](n)))));
  OP((s, s, s), s, logsumexp(x), std::log(SUM(t, 3, std::exp(x[t]()))));
  OP((m, m), m, logsumexp({x[0], x[1]}), std::log(SUM(t, 2, std::exp(x[t](i, j)))));
  OP((D(R, 2)), D(R, 2), sparsemax(x[0]), 0).by(sparsemax_of);
  OP((v, v), v, constrained_softmax(x[0], (x[1] + 2.25F) / R), 0).by(constrained_softmax_of);

  // Losses.
  OP((v), s, pickneglogsoftmax(x[0], 1U) + pickneglogsoftmax(x[0], &kOne), -2 * std::log(softmax_of(R, 1, TERM(t, x[0](t)))));
  OP((v), s, pickneglogsoftmax(x[0], kLabels) + pickneglogsoftmax(x[0], &kLabels), -2 * std::log(softmax_of(R, kLabels[b], TERM(t, x[0](t))))).with_batch(kBatch);
  OP((m), u, cross_entropy(x[0], cycle(C)), -std::log(softmax_of(R, i % 3, TERM(t, x[0](t, i)))));
  OP((D(R, 3)), h, cross_entropy(x[0], kLists), -std::log(softmax_of(R, kLists[b][i], TERM(t, x[0](t, i))))).with_batch(kBatch);
  OP((m, m), m, binary_cross_entropy_with_logits(4 * x[0] - 2, x[1]), std::log1p(std::exp(4 * x[0](i, j) - 2)) - x[1](i, j) * (4 * x[0](i, j) - 2)).over(0, 1);
  OP((v), s, hinge(x[0], 1U) + hinge(x[0], &kOne), 2 * hinge_of(R, 1, 1, TERM(t, x[0](t))));
  OP((v), s, hinge(x[0], kLabels, 0.5F) + hinge(x[0], &kLabels, 0.5F), 2 * hinge_of(R, kLabels[b], 0.5, TERM(t, x[0](t)))).with_batch(kBatch);
  OP((m), u, hinge_dim(x[0], cycle(C)), hinge_of(R, i % 3, 1, TERM(t, x[0](t, i))));
  OP((D(3, R)), h, hinge_dim(x[0], &kLabels, 1, 0.5F), hinge_of(R, kLabels[i], 0.5, TERM(t, x[0](i, t))));
  OP((D(R, 3)), h, hinge_dim(x[0], kLists) + hinge_dim(x[0], &kLists), 2 * hinge_of(R, kLists[b][i], 1, TERM(t, x[0](t, i)))).with_batch(kBatch);
  OP((v), s, average({sparsemax_loss(x[0], kEnds), sparsemax_loss(x[0], &kEnds)}), 0).by(sparsemax_loss_of);
  OP((v, v), s, squared_distance(x[0], x[1]), SUM(t, R, sq(x[0](t) - x[1](t))));
  OP((v, v), s, l1_distance(x[0], x[1]), SUM(t, R, std::abs(x[0](t) - x[1](t))));
  OP((v, v), s, huber_distance(x[0], x[1], 0.5F), SUM(t, R, huber(x[0](t) - x[1](t), 0.5)));
  OP((v, v), s, binary_log_loss(x[0], x[1]), -SUM(t, R, x[1](t) * std::log(x[0](t)) + (1 - x[1](t)) * std::log(1 - x[0](t)))).over(0.1, 0.9);
  OP((m, m), m, pairwise_rank_loss(x[0], x[1], 0.25F), std::max(0.0, 0.25 - x[0](i, j) + x[1](i, j)));
  OP((s), s, poisson_loss(x[0], 3U), std::exp(x[0]()) - 3 * x[0]() + std::log(6));
  OP((s), s, poisson_loss(x[0], &kOne), std::exp(x[0]()) - x[0]());

  // Moving elements.
  OP((m), D(C, R), reshape(x[0], {C, R}), x[0].flat(i + j * C));
  OP((m), D(C, R), transpose(x[0]), x[0](j, i));
  OP((cube3), D(2, R, C), transpose(x[0], {2, 0, 1}), x[0](j, k, i));
  OP((v, u), D(R + C), concatenate(x), i < R ? x[0](i) : x[1](i - R));
  OP((m, m), cube3, concatenate({x[0], x[1]}, 2), x[k](i, j));
  OP((m, v), D(R, C + 1), concatenate_cols(x), j < C ? x[0](i, j) : x[1](i));
  OP((m, m), m, concatenate_to_batch(x), x[b / kBatch].of(b % kBatch)(i, j)).batched().with_batch(2 * kBatch);
  OP((cube3), D(R, 2), pick(x[0], 2U, 1) + pick(x[0], &kOne, 1), x[0](i, 2, j) + x[0](i, 1, j));
  OP((m), u, pick(x[0], kLabels) + pick(x[0], &kLabels), 2 * x[0](kLabels[b], i)).with_batch(kBatch);
  OP((cube3), D(R, 2, 2), pick_range(x[0], 1, 3, 1), x[0](i, j + 1, k));
  OP((m), D(R - 1, C), pickrange(x[0], 1, R), x[0](i + 1, j));
  OP((m), D(3, C), select_rows(x[0], {2, 0, 2}) + select_rows(x[0], &kLabels), x[0](i == 1 ? 0 : 2, j) + x[0](kLabels[i], j));
  OP((m), D(R, 2), select_cols(x[0], kEnds) + select_cols(x[0], &kEnds), 2 * x[0](i, 2 * j));
  OP((m), m, pick_batch_elem(x[0], 2U) + pick_batch_elem(x[0], &kOne), x[0].of(2)(i, j) + x[0].of(1)(i, j)).batched().with_batch(1);
  OP((m), m, pick_batch_elems(x[0], kEnds) + pick_batch_elems(x[0], &kEnds), 2 * x[0].of(2 * b)(i, j)).batched().with_batch(2);
  OP((cube3), D((R + 1) / 2, C - 1, 2), strided_select(x[0], {2}, {0, 1}), x[0](2 * i, j + 1, k));
  OP((v), D(2), strided_select(x[0], {1, 2}, {}, {2}), x[0].of(2 * b)(i)).batched().with_batch(2);

  // Sequences and images.
  OP((D(2 * R, C)), m, fold_rows(x[0]), x[0](2 * i, j) + x[0](2 * i + 1, j));
  OP((m), D(R, C - 1), kmh_ngram(x[0], 2), x[0](i, j) + x[0](i, j + 1));
  OP((m, D(R, 2, 3)), D(3, C - 1), filter1d_narrow(x[0], x[1]), SUM(t, R, x[0](t, j) * x[1](t, 0, i) + x[0](t, j + 1) * x[1](t, 1, i)));
  OP((cube3, Dim({2, 3, 2, 3}), h), D(R / 2, C - 2, 3), conv2d(x[0], x[1], x[2], {2, 1}),
     x[2](k) + SUM(t, 12, x[0](2 * i + t % 2, j + t / 2 % 3, t / 6) * x[1].flat(t + 12 * k))).only_first_batched();
  OP((cube3, Dim({3, 2, 2, 1})), D(R, C, 1), conv2d(x[0], x[1], {1, 1}, false),
     SUM(t, 12, padded(x[0], i + t % 3 - 1, j + t / 3 % 2, t / 6, 0) * x[1].flat(t))).only_first_batched();
  OP((cube3), D(R / 2, C - 1, 2), maxpooling2d(x[0], {2, 2}, {2, 1}), MAX(t, 4, x[0](2 * i + t % 2, j + t / 2, k)));
  OP((cube3), cube3, maxpooling2d(x[0], {3, 2}, {1, 1}, false), MAX(t, 6, padded(x[0], i + t % 3 - 1, j + t / 3, k, -kInf)));
  OP((m), D(R + 3, C + 1), pad(x[0], {{1, 2}, {0, 1}}, 5), padded(x[0], i - 1, j, 0, 5));
  OP((cube3), D((R - 1) / 2 + 1, C - 1, 2), avg_pool2d(x[0], {3, 2}, {2, 1}, {1, 0}), SUM(t, 6, padded(x[0], 2 * i + t % 3 - 1, j + t / 3, k, 0)) / 6);
  OP((cube3, Dim({2, 2, 2, 1})), D((R - 1) / 2 + 1, C - 2, 1), nn::conv2d(x[0], x[1], {.stride = {2, 1}, .padding = {1, 0}, .dilation = 2}),
     SUM(t, 8, padded(x[0], 2 * i + t % 2 * 2 - 1, j + t / 2 % 2 * 2, t / 4, 0) * x[1].flat(t))).only_first_batched();
  OP((cube3, Dim({2, 1, 1, 4}), D(4)), D(R - 1, C, 4), nn::conv2d(x[0], x[1], x[2], {.groups = 2}),
     x[2](k) + SUM(t, 2, x[0](i + t, j, k / 2) * x[1](t, 0, 0, k))).only_first_batched();
  OP((D(R, 2, 2), Dim({3, 2, 1, 2})), D(2 * R, 3, 1), nn::conv_transpose2d(x[0], x[1], {.stride = {2, 1}, .padding = {1, 0}, .output_padding = {1, 0}}),
     SUM(t, 12, (i + 1 + t % 3) % 2 == 0 ? padded(x[0], (i + 1 - t % 3) / 2, j - t / 3 % 2, t / 6, 0) * x[1].flat(t) : 0)).only_first_batched();
  OP((D(2, R), D(3, 2, 2)), D(2, R), nn::conv1d(x[0], x[1], {.padding = 1}), SUM(t, 6, padded(x[0], t / 3, j + t % 3 - 1, 0, 0) * x[1].flat(t + 6 * i))).only_first_batched();
  OP((D(2, R), D(2, 1, 2)), D(2, R + 2), nn::conv_transpose1d(x[0], x[1], {.dilation = 2, .groups = 2}), SUM(t, 2, padded(x[0], i, j - 2 * t, 0, 0) * x[1](t, 0, i))).only_first_batched();

  // The LSTM cell.
  OP((v, h, D(12, R), D(12, 3), D(12)), D(12), vanilla_lstm_gates(x[0], x[1], x[2], x[3], x[4]), lstm_gate(x, i));
  OP((v, h, D(12, R), D(12, 3), D(12)), D(12),
     vanilla_lstm_gates_concat({pickrange(x[0], 0, 1), pickrange(x[0], 1, R)}, x[1], x[2], x[3], x[4]), lstm_gate(x, i));
  OP((h, h, D(12, 3), D(12, 3), D(12), h, h), D(12), vanilla_lstm_gates_dropout(x[0], x[1], x[2], x[3], x[4], x[5], x[6]), lstm_gate(x, i));
  OP((h, h, D(12, 3), D(12, 3), D(12), h, h), D(12), vanilla_lstm_gates_dropout_concat({x[0]}, x[1], x[2], x[3], x[4], x[5], x[6]), lstm_gate(x, i));
  OP((v, gates), v, vanilla_lstm_c(x[0], x[1]), x[1](i) * x[1](3 * R + i) + x[1](R + i) * x[0](i));
  OP((v, gates), v, vanilla_lstm_h(x[0], x[1]), x[1](2 * R + i) * std::tanh(x[0](i)));

  // A user's own nodes.
  OP((m, m), m, Expression(&g, g.add_function<ScaledProduct>({x[0].i, x[1].i}, 2.F)), 2 * x[0](i, j) * x[1](i, j));
  OP((m), m, Expression(&g, g.add_function<ScaledProduct>(default_device, Indices(2, x[0].i), 1.F)), sq(x[0](i, j)));
  UNARY(Expression(&g, g.add_function<Sine<true>>({x[0].i})), std::sin(v));
  UNARY(Expression(&g, g.add_function<Sine<false>>(default_device, {x[0].i})), std::sin(v));

  // Random ops, against the plain noise of the same seed.
  const auto normal = BUILD(random_normal(g, x[0], 0, 1, kSeed));
  const auto gumbel = BUILD(random_gumbel(g, x[0], 0, 1, kSeed));
  OP((m), m, noise(x[0], 0.5F, kSeed), x[0](i, j) + 0.5 * x[1](i, j)).given(normal);
  OP((m), m, x[0] + random_normal(g, x[0], 1, 2, kSeed), x[0](i, j) + 1 + 2 * x[1](i, j)).given(normal);
  OP((m), m, x[0] + random_gumbel(g, x[0], 1, 2, kSeed), x[0](i, j) + 1 + 2 * x[1](i, j)).given(gumbel);
  OP((m), m, x[0] + random_uniform(g, x[0], 1, 3, kSeed), x[0](i, j) + 1 + 2 * x[1](i, j)).given(BUILD(random_uniform(g, x[0], 0, 1, kSeed)));
  OP((m), m, x[0] + random_truncated_normal(g, x[0], 1, 2, kSeed), x[0](i, j) + 1 + 2 * x[1](i, j)).given(BUILD(random_truncated_normal(g, x[0], 0, 1, kSeed)));
  OP((m), m, x[0] + random_bernoulli(g, x[0], 0.5F, 3, kSeed), x[0](i, j) + 3 * x[1](i, j)).given(BUILD(random_bernoulli(g, x[0], 0.5F, 1, kSeed)));
  OP((m), m, dropout(x[0], 0.25F, kSeed), x[0](i, j) * x[1](i, j) / 0.75).given(BUILD(random_bernoulli(g, x[0], 0.75F, 1, kSeed)));
  OP((m), m, dropout_dim(x[0], 1, 0.25F, kSeed), x[0](i, j) * x[1](i) / 0.75).given(BUILD(random_bernoulli(g, sum_cols(x[0]), 0.75F, 1, kSeed)));
  OP((m), m, dropout_batch(x[0], 0.5F, kSeed), x[0](i, j) * x[1]() * 2).given(BUILD(random_bernoulli(g, sum_elems(x[0]), 0.5F, 1, kSeed)));
  OP((m), m, block_dropout(x[0], 0.125F, kSeed), x[0](i, j) * x[1]() / 0.875).given(BUILD(random_bernoulli(g, {1}, 0.875F, 1, kSeed)));
  OP((v, row), m, reparameterized_normal(x[0], x[1], kSeed), x[0](i) + x[1](0, j) * x[2](i, j)).given(BUILD(random_normal(g, x[0] + x[1], 0, 1, kSeed)));
  OP((v), v, random_gamma(x[0], kSeed), moved_gamma(x[1](i), x[0].fixed()(i), x[0](i))).over(0.3, 4).given(BUILD(random_gamma(x[0], kSeed))).first_order();
  OP((v, v), v, random_beta(x[0], x[1], kSeed), moved_beta(x, i)).over(0.7, 4).batched().first_order()
      .given(BUILD(concatenate_cols({random_gamma(x[0], kSeed), random_beta(x[0], x[1], kSeed)})));
  OP((v), v, one_hot(g, R, random_categorical_index(x[0], kSeed)), is_largest(R, i, TERM(t, x[0].fixed()(t) + x[1](t)))).given(gumbel);
  OP((v), v, random_categorical(x[0], kSeed), is_largest(R, i, TERM(t, x[0].fixed()(t) + x[1](t)))).given(gumbel);
  OP((v), v, gumbel_softmax(x[0], 2, kSeed), softmax_of(R, i, TERM(t, (x[0](t) + x[1](t)) / 2))).given(gumbel);
  OP((v), v, straight_through_gumbel_softmax(x[0], 2, kSeed),
     is_largest(R, i, TERM(t, x[0].fixed()(t) + x[1](t))) + softmax_of(R, i, TERM(t, (x[0](t) + x[1](t)) / 2)) -
         softmax_of(R, i, TERM(t, (x[0].fixed()(t) + x[1](t)) / 2))).given(gumbel);

  // clang-format on
  return table;
}

}  // namespace dynet::test
