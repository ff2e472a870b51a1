// Rounding that an op could magnify: constant, far-off and long inputs, and the tails of slopes.

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <functional>
#include <iterator>

#include <gmock/gmock.h>

#include "dynet_lite/ops.h"
#include "ops/cases.h"

namespace dynet::test {
namespace {

using Floats = std::vector<float>;
using Wide = long double;

class Rounding : public testing::Test {
 protected:
  Expression in(const Floats& values) {
    return input(g, {static_cast<unsigned>(values.size())}, values);
  }
  Floats value(const Expression& y) { return as_vector(y.value()); }

  /// Of the sum of `y`.
  Floats gradient(const Expression& y, const Expression& x) {
    g.backward(sum_batches(sum_elems(y)), true);
    return as_vector(x.gradient());
  }

  /// Each element to its own size, however small that is.
  static void expect_digits(const Floats& actual, const std::vector<double>& expected) {
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i)
      ASSERT_NEAR(actual[i], expected[i], 1e-4 * std::abs(expected[i])) << "element " << i;
  }

  ComputationGraph g;
};

struct Curve {
  const char* text;
  Expression (*op)(const Expression&);
  Wide (*value)(Wide);
  Wide (*slope)(Wide);
};

#define CURVE(op, value, slope)                                                                   \
  Curve {                                                                                         \
#op, [](const Expression&                                                                     \
                x) { return op; },                                                                \
                                [](Wide v) -> Wide { return value; },                             \
                                                                   [](Wide v)                     \
                                                                        -> Wide { return slope; } \
  }

Wide wide_logistic(Wide v) { return 1 / (1 + std::exp(-v)); }
Wide wide_normal_cdf(Wide v) { return std::erfc(-v / std::sqrt(2.L)) / 2; }

/// By a central difference, whose step is small beside the distance to the nearest pole.
Wide wide_digamma(Wide v) {
  const Wide step = 1e-6L * (v > 0 ? v : std::abs(v - std::round(v)));
  const Wide high = v + step;
  const Wide low = v - step;
  return (std::lgamma(high) - std::lgamma(low)) / (high - low);
}

TEST_F(Rounding, EveryValueAndSlopeKeepsItsDigitsOverAllFloats) {
  constexpr Wide kSeluAlpha = 1.6732632423543772L;
  constexpr Wide kSeluScale = 1.0507009873554805L;
  const Curve curves[] = {
      CURVE(tanh(x), std::tanh(v), std::pow(std::cosh(v), -2)),
      CURVE(logistic(x), wide_logistic(v), wide_logistic(v) * wide_logistic(-v)),
      CURVE(log_sigmoid(x), -std::log1p(std::exp(-v)), wide_logistic(-v)),
      CURVE(elu(x), v > 0 ? v : std::expm1(v), v > 0 ? 1 : std::exp(v)),
      CURVE(selu(x), kSeluScale * (v > 0 ? v : kSeluAlpha * std::expm1(v)),
            kSeluScale * (v > 0 ? 1 : kSeluAlpha * std::exp(v))),
      CURVE(silu(x), v * wide_logistic(v), wide_logistic(v) * (1 + v * wide_logistic(-v))),
      CURVE(softplus(x), std::max(v, 0.L) + std::log1p(std::exp(-std::abs(v))), wide_logistic(v)),
      CURVE(gelu(x), v * wide_normal_cdf(v),
            wide_normal_cdf(v) + v * std::exp(-v * v / 2) / std::sqrt(2 * std::acos(-1.L))),
      CURVE(log1p(x), std::log1p(v), v > -1 ? 1 / (1 + v) : NAN),
      CURVE(expm1(x), std::expm1(v), std::exp(v)),
      CURVE(softsign(x), v / (1 + std::abs(v)), std::pow(1 + std::abs(v), -2)),
      CURVE(erf(x), std::erf(v), 2 / std::sqrt(std::acos(-1.L)) * std::exp(-v * v)),
      CURVE(lgamma(x), std::lgamma(v), wide_digamma(v)),
      CURVE(exp(x), std::exp(v), std::exp(v)),
      CURVE(log(x), std::log(v), v > 0 ? 1 / v : NAN),
      CURVE(sqrt(x), std::sqrt(v), 0.5L / std::sqrt(v)),
      CURVE(square(x), v * v, 2 * v),
      CURVE(cube(x), v * v * v, 3 * v * v),
      CURVE(sin(x), std::sin(v), std::cos(v)),
      CURVE(cos(x), std::cos(v), -std::sin(v)),
      CURVE(tan(x), std::tan(v), std::pow(std::cos(v), -2)),
      CURVE(asin(x), std::asin(v), 1 / std::sqrt(1 - v * v)),
      CURVE(acos(x), std::acos(v), -1 / std::sqrt(1 - v * v)),
      CURVE(atan(x), std::atan(v), 1 / (1 + v * v)),
      CURVE(sinh(x), std::sinh(v), std::cosh(v)),
      CURVE(cosh(x), std::cosh(v), std::sinh(v)),
      CURVE(asinh(x), std::asinh(v), 1 / std::sqrt(v * v + 1)),
      CURVE(acosh(x), std::acosh(v), v > 1 ? 1 / std::sqrt(v * v - 1) : NAN),
      CURVE(atanh(x), std::atanh(v), std::abs(v) < 1 ? 1 / (1 - v * v) : NAN)};
  Floats all;
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 400'009) {
    const auto x = std::bit_cast<float>(static_cast<uint32_t>(bits));
    if (std::isnormal(x)) all.push_back(x);
  }
  const auto is_wrong = [](float actual, Wide exact) {
    const bool in_range = std::abs(exact) > 1e-35 && std::abs(exact) < FLT_MAX;
    return in_range && !(std::abs(actual - exact) <= 1e-4 * std::abs(exact));
  };
  for (const Curve& curve : curves) {
    Floats at;
    std::ranges::copy_if(all, std::back_inserter(at),
                         [&](float v) { return std::abs(curve.value(v)) < FLT_MAX; });
    g.clear();
    const Expression x = in(at);
    const Expression y = curve.op(x);
    const Floats values = value(y);
    // Scaled so that their sum is finite: on a GPU a loss of NaN spoils every gradient.
    const Floats slopes = gradient(scale_gradient(y * 0x1p-20F, 0x1p20F), x);
    Floats wrong_values;
    Floats wrong_slopes;
    for (size_t i = 0; i < at.size(); ++i) {
      if (is_wrong(values[i], curve.value(at[i]))) wrong_values.push_back(at[i]);
      if (is_wrong(slopes[i], curve.slope(at[i]))) wrong_slopes.push_back(at[i]);
    }
    EXPECT_THAT(wrong_values, testing::IsEmpty()) << curve.text;
    EXPECT_THAT(wrong_slopes, testing::IsEmpty()) << curve.text;
  }
}

TEST_F(Rounding, ASlopeDoesNotDependOnItsNeighbours) {
  const Expression mild = in({0.3F, 0.7F, 0.1F});
  const Expression mixed = in({0.3F, 30, 0.1F});
  EXPECT_EQ(gradient(tanh(mild), mild)[0], gradient(tanh(mixed), mixed)[0]);
  EXPECT_EQ(gradient(logistic(mild), mild)[2], gradient(logistic(mixed), mixed)[2]);
}

TEST_F(Rounding, AConstantHasNoSpread) {
  for (const float level : {1e-30F, 0.1F, 10.1F, -1234567.F, 3e38F}) {
    SCOPED_TRACE(level);
    const Expression x = constant(g, Dim({37, 3}, 7), level);
    const Expression padded = concatenate({zeros(g, {2, 3}), x});
    for (const Expression& y :
         {layer_norm(x, ones(g, {1}), zeros(g, {1})), std_elems(x), std_batches(x),
          std_dim(x, {1}, true), std_dim(padded, {0}, false, 37)})
      EXPECT_THAT(value(y), testing::Each(0));
  }
}

TEST_F(Rounding, ASpreadDoesNotDependOnTheLevel) {
  // Neighbouring floats, whose mean is not one.
  const float level = 1 << 23;
  const Expression x = in({level, level + 1, level + 1});
  const double root = std::sqrt(2.0);
  expect_digits(value(std_elems(x)), {root / 3});
  expect_digits(gradient(std_elems(x), x), {-root / 3, root / 6, root / 6});
  expect_digits(value(layer_norm(x, in({1}), in({0}))), {-root, 1 / root, 1 / root});
  expect_digits(value(std_dim(concatenate({x, in({0, 0})}), {0}, false, 3)), {root / 3});
}

TEST_F(Rounding, PaddingIsLeftOutOfADeviation) {
  expect_digits(value(std_dim(in({1, 3, 0, 0}), {0}, false, 2)), {1});
  // One of the zeros is a term.
  const Expression x = in({0, 3, 0, 6});
  const double deviation = std::sqrt(6.0);
  expect_digits(value(std_dim(x, {0}, false, 3)), {deviation});
  expect_close(gradient(std_dim(x, {0}, false, 3), x),
               {-1 / deviation, 0, -1 / deviation, 1 / deviation});
  expect_digits(value(std_dim(input(g, Dim({2}, 2), {1, 0, 0, 3}), {0}, true, 2)), {1});
  EXPECT_TRUE(std::isnan(value(std_dim(in({5, 5, 5}), {0}, false, 2))[0]));
}

TEST_F(Rounding, NoSquareOverflowsOnTheWayToAFiniteResult) {
  const Expression huge = in({3e38F, -3e38F, 3e38F, 3e38F});
  const double root = std::sqrt(3.0);
  expect_digits(value(std_elems(huge)), {1.5e38 * root});
  expect_digits(value(layer_norm(huge, in({1}), in({0}))), {1 / root, -root, 1 / root, 1 / root});
  expect_digits(value(weight_norm(huge, in({2}))), {1, -1, 1, 1});
  expect_digits(value(mean_dim(huge, {0}, false, 4)), {1.5e38});
  expect_digits(value(moment_elems(one_hot(g, 100, 0) * 1e20F, 2)), {1e38});
  expect_digits(value(moment_dim(one_hot(g, 100, 0) * 1e13F, {0}, 3, false, 10)), {1e38});
}

TEST_F(Rounding, DistributionsDoNotDependOnTheLevelOfTheirScores) {
  const NoiseSeed seed(1);
  const std::function<Expression(const Expression&)> ops[] = {
      [&](const Expression& x) { return random_categorical(x, seed); },
      [&](const Expression& x) { return gumbel_softmax(x, 0.5F, seed); },
      [&](const Expression& x) { return straight_through_gumbel_softmax(x, 1, seed); },
      [&](const Expression& x) {
        return constrained_softmax(x, in({0.9F, 0.1F, 0.3F}));
      },
      [](const Expression& x) { return sparsemax_loss(x, {1}); },
      [](const Expression& x) { return sparsemax(x); },
      [](const Expression& x) { return pickneglogsoftmax(x, 1); },
      [](const Expression& x) { return hinge(x, 1); }};
  for (const auto& op : ops) {
    const Floats at_zero = value(op(zeros(g, Dim({3}, 50))));
    for (const float level : {1e7F, -1e9F, -FLT_MAX}) {
      SCOPED_TRACE(testing::Message() << "op " << &op - ops << " at " << level);
      expect_close(value(op(constant(g, Dim({3}, 50), level))), {at_zero.begin(), at_zero.end()});
    }
  }
}

TEST_F(Rounding, ASoftmaxKeepsTheTailBesideAPeak) {
  const double p = std::exp(-20.0);
  const Expression x = in({-20, 0, -20});
  expect_digits(value(pickneglogsoftmax(x, 1)), {2 * p});
  expect_digits(value(log_softmax(x)), {-20, -2 * p, -20});
  expect_digits(value(logsumexp_dim(x, 0)), {2 * p});
  expect_digits(gradient(pickneglogsoftmax(x, 1), x), {p, -2 * p, p});
  expect_digits(gradient(pickneglogsoftmax(x, 0), x), {-1, 1, p});
  expect_digits(gradient(pick(log_softmax(x), 1), x), {-p, 2 * p, -p});
  expect_digits(gradient(pick(softmax(x), 1), x), {-p, 2 * p, -p});
  expect_digits(gradient(logsumexp_dim(x, 0), x), {p, 1, p});
}

TEST_F(Rounding, APoissonLossOfALargeCountKeepsItsDigits) {
  constexpr unsigned kCount = 3'000'000;
  const float log_mean = std::log(static_cast<float>(kCount));
  const Wide mean = std::exp(Wide{log_mean});
  const Expression x = in({log_mean});
  const Expression loss = poisson_loss(x, kCount);
  const Wide exact = mean - kCount * Wide{log_mean} + std::lgamma(kCount + 1.L);
  expect_digits(value(loss), {static_cast<double>(exact)});
  expect_digits(gradient(loss, x), {static_cast<double>(mean - kCount)});
}

TEST_F(Rounding, ALongRunningSumDoesNotDrift) {
  // Lengths on each side of the sizes of blocks.
  for (const Dim& dim : {Dim{2, 64}, Dim{2, 65}, Dim({1, 128}, 3), Dim{3, 4097}, Dim{1, 300'000}}) {
    SCOPED_TRACE(dim);
    const Expression x = constant(g, dim, 0.1F);
    std::vector<double> sums;
    std::vector<double> slopes;
    for (unsigned i = 0; i < dim.size(); ++i) {
      const unsigned column = i / dim.rows() % dim.cols();
      sums.push_back(0.1 * (column + 1));
      slopes.push_back(0.1 * (dim.cols() - column));
    }
    expect_digits(value(cumsum(x, 1)), sums);
    expect_digits(gradient(cumsum(x, 1) * 0.1F, x), slopes);
  }
}

TEST_F(Rounding, ALongSumDoesNotDrift) {
  constexpr unsigned kTerms = 200'000;
  expect_digits(value(sum(Expressions(kTerms, in({0.1F})))), {0.1 * kTerms});
  expect_digits(value(mean_batches(constant(g, Dim({2}, kTerms), 0.1F))), {0.1, 0.1});

  ParameterCollection model;
  const Parameter bias = model.add_parameters({1});
  const Expression x = ones(g, Dim({1}, kTerms));
  g.backward(mean_batches(affine_transform({parameter(g, bias), in({1}), x})));
  expect_digits(as_vector(*bias.gradients()), {1});

  constexpr unsigned kRows = 2'000'000;
  const Expression scores = input(g, {kRows}, {0}, {0}, -2.3F);
  expect_digits(value(pick(softmax(scores), 0)), {1 / (1 + (kRows - 1) * std::exp(-2.3))});
}

TEST_F(Rounding, ADeepProductDoesNotDrift) {
  constexpr unsigned kDepth = 200'000;
  const Expression y = constant(g, {4, kDepth}, 0.1F) * ones(g, {kDepth, 4});
  expect_digits(value(y), std::vector<double>(16, 0.1 * kDepth));
}

TEST_F(Rounding, ALongSumOfWideRowsDoesNotDrift) {
  constexpr unsigned kWidth = 1100;
  constexpr unsigned kTerms = 15'000;
  const Expression rows = zeros(g, {kWidth}) + constant(g, {1, kTerms}, 0.1F);
  expect_digits(value(sum_cols(rows)), std::vector<double>(kWidth, 0.1 * kTerms));
}

TEST_F(Rounding, UniformNoiseStaysBelowItsRightEnd) {
  const float left = 1 << 22;
  EXPECT_THAT(value(random_uniform(g, {1000}, left, left + 1)),
              testing::Each(testing::AnyOf(left, left + 0.5F)));
  EXPECT_THAT(value(random_uniform(g, {1000}, -left - 1, -left)),
              testing::Each(testing::Lt(-left)));
}

TEST_F(Rounding, ASingularMatrixHasNoInverse) {
  const Expression x = input(g, {3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9});
  EXPECT_THAT(value(inverse(x)), testing::Each(testing::IsNan()));
  EXPECT_EQ(value(logdet(x))[0], -INFINITY);
  // Nearly singular, and with rows in very different units.
  const Expression tight = input(g, {2, 2}, {0x1p40F, 0x1p-40F, 0x1p40F, 0x1.000002p-40F});
  expect_digits(value(logdet(tight)), {-23 * std::log(2.0)});
}

}  // namespace
}  // namespace dynet::test
