#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include <gtest/gtest.h>

#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/program.h"

namespace dynet::detail {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

std::vector<float> values_of(const Functor& functor, const std::vector<float>& xs) {
  std::vector<float> ys(xs.size());
  Program program(xs.size(), 1);
  const uint8_t x = program.read(program.add_operand(xs.data(), xs.size()));
  program.write(program.add_operand(ys.data(), ys.size()), program.apply(functor, x, x), false);
  host_device().run(program);
  return ys;
}

/// Over a million floats spread through every binade, wherever the result is well within range.
double worst_error_in_ulps(const Functor& functor, double (*exact)(double)) {
  std::vector<float> xs;
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 4001) {
    const auto x = std::bit_cast<float>(static_cast<uint32_t>(bits));
    if (std::isnormal(x)) xs.push_back(x);
  }
  const std::vector<float> ys = values_of(functor, xs);
  double worst = 0;
  for (size_t i = 0; i < xs.size(); ++i) {
    const double wanted = exact(xs[i]);
    if (!(std::abs(wanted) > 1.7e-38 && std::abs(wanted) < 3.4e38)) continue;
    const double error = std::abs(ys[i] - wanted) / std::ldexp(1.0, std::ilogb(wanted) - 23);
    if (!(error <= worst)) worst = std::isnan(error) ? kInfinity : error;
  }
  return worst;
}

TEST(Math, StaysWithinTheStatedUlps) {
  EXPECT_LE(worst_error_in_ulps(functor_of<math::Exp>(), [](double x) { return std::exp(x); }), 2);
  EXPECT_LE(worst_error_in_ulps(functor_of<math::Log>(), [](double x) { return std::log(x); }), 2);
  EXPECT_LE(worst_error_in_ulps(functor_of<math::Sin>(), [](double x) { return std::sin(x); }), 3);
  EXPECT_LE(worst_error_in_ulps(functor_of<math::Cos>(), [](double x) { return std::cos(x); }), 3);
  EXPECT_LE(worst_error_in_ulps(functor_of<math::Tanh>(), [](double x) { return std::tanh(x); }),
            3);
  EXPECT_LE(worst_error_in_ulps(functor_of<math::Logistic>(),
                                [](double x) { return 1 / (1 + std::exp(-x)); }),
            3);
}

TEST(Math, ReachesItsLimitsExactly) {
  using Floats = std::vector<float>;
  const Floats ends = {-kInfinity, -1e30F, 0, 1e30F, kInfinity};
  EXPECT_EQ(values_of(functor_of<math::Exp>(), ends), (Floats{0, 0, 1, kInfinity, kInfinity}));
  EXPECT_EQ(values_of(functor_of<math::Tanh>(), ends), (Floats{-1, -1, 0, 1, 1}));
  EXPECT_EQ(values_of(functor_of<math::Logistic>(), ends), (Floats{0, 0, 0.5, 1, 1}));
  EXPECT_EQ(values_of(functor_of<math::Log>(), {0, 1, kInfinity}),
            (Floats{-kInfinity, 0, kInfinity}));
  EXPECT_TRUE(std::isnan(values_of(functor_of<math::Log>(), {-1})[0]));
}

TEST(Math, KeepsNan) {
  for (const Functor& functor :
       {functor_of<math::Exp>(), functor_of<math::Log>(), functor_of<math::Tanh>(),
        functor_of<math::Logistic>(), functor_of<math::LogSigmoid>(), functor_of<math::Rectify>(),
        functor_of<math::Softsign>()}) {
    EXPECT_TRUE(std::isnan(values_of(functor, {std::nanf("")})[0])) << "functor " << functor.index;
  }
}

}  // namespace
}  // namespace dynet::detail
