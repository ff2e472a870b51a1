#include "dynet_lite/distributions.h"

#include <cmath>
#include <fstream>
#include <functional>
#include <map>
#include <sstream>

#include <gmock/gmock.h>

#include "dynet_lite/derivatives.h"
#include "dynet_lite/devices/device_manager.h"

namespace dynet::distributions {
namespace {

using Numbers = std::vector<Expression>;
using Calls = std::map<std::string, std::function<Expression(const Numbers&)>>;

template <class D>
void add_pair_family(Calls& calls, const std::string& name) {
  calls[name + ".log_prob"] = [](const Numbers& x) { return D{x[0], x[1]}.log_prob(x[2]); };
  calls[name + ".entropy"] = [](const Numbers& x) { return D{x[0], x[1]}.entropy(); };
  calls[name + ".kl"] = [](const Numbers& x) { return kl(D{x[0], x[1]}, D{x[2], x[3]}); };
}

Calls recorded_calls() {
  Calls calls;
  add_pair_family<Normal>(calls, "normal");
  add_pair_family<TanhNormal>(calls, "tanh_normal");
  add_pair_family<Gumbel>(calls, "gumbel");
  add_pair_family<Uniform>(calls, "uniform");
  add_pair_family<Gamma>(calls, "gamma");
  add_pair_family<Beta>(calls, "beta");
  calls["bernoulli.log_prob"] = [](const Numbers& x) { return Bernoulli{x[0]}.log_prob(x[1]); };
  calls["bernoulli.entropy"] = [](const Numbers& x) { return Bernoulli{x[0]}.entropy(); };
  calls["bernoulli.kl"] = [](const Numbers& x) { return kl(Bernoulli{x[0]}, Bernoulli{x[1]}); };
  const auto of = [](const Numbers& x, size_t i) {
    return Categorical{concatenate({x[i], x[i + 1], x[i + 2]})};
  };
  calls["categorical.log_prob"] = [=](const Numbers& x) {
    return of(x, 0).log_prob(static_cast<unsigned>(as_scalar(x[3].value())));
  };
  calls["categorical.entropy"] = [=](const Numbers& x) { return of(x, 0).entropy(); };
  calls["categorical.kl"] = [=](const Numbers& x) { return kl(of(x, 0), of(x, 3)); };
  return calls;
}

TEST(Distributions, HavePyTorchsValuesAndSlopesInTheTailsToo) {
  const Calls calls = recorded_calls();
  std::ifstream table(TEST_DATA_DIR "/pytorch/distributions.txt");
  size_t lines = 0;
  for (std::string line; std::getline(table, line); ++lines) {
    SCOPED_TRACE(line);
    std::istringstream words(line);
    std::string name;
    words >> name;
    std::vector<double> numbers;
    for (std::string word; words >> word;) numbers.push_back(std::stod(word));
    const size_t arity = numbers.size() / 2;

    ComputationGraph g;
    Numbers xs;
    for (size_t i = 0; i < arity; ++i) xs.push_back(input(g, static_cast<float>(numbers[i])));
    const Expression y = calls.at(name)(xs);
    if (std::isinf(static_cast<float>(numbers[arity]))) {
      EXPECT_EQ(as_scalar(y.value()), static_cast<float>(numbers[arity]));
      continue;
    }
    const auto expect_digits = [](const Expression& actual, double exact) {
      if (std::isinf(static_cast<float>(exact))) return;
      EXPECT_NEAR(as_scalar(actual.value()), exact, 1e-4 * std::abs(exact) + 1e-5);
    };
    expect_digits(y, numbers[arity]);
    const Numbers slopes = grad(y, xs);
    for (size_t i = 0; i < arity; ++i) expect_digits(slopes[i], numbers[arity + 1 + i]);
  }
  EXPECT_GT(lines, 150U);
}

class Draws : public testing::Test {
 protected:
  static constexpr unsigned kCount = 20000;

  Expression many(float value) { return constant(g, {kCount}, value); }

  /// To within four and a half standard errors.
  static void expect_mean(const Expression& x, double exact) {
    const double error = as_scalar(std_elems(x).value()) / std::sqrt(kCount);
    EXPECT_NEAR(as_scalar(mean_elems(x).value()), exact, 4.5 * error + 1e-5);
  }

  /// The mean of a draw, its slopes along both parameters, and the entropy.
  template <class D>
  void expect_family(float first, float second, double mean, double slope0, double slope1) {
    SCOPED_TRACE(testing::Message() << typeid(D).name() << ' ' << first << ' ' << second);
    const Numbers parameters = {many(first), many(second)};
    const D distribution{parameters[0], parameters[1]};
    const Expression x = distribution.sample();
    expect_mean(x, mean);
    const Numbers slopes = grad(sum_elems(x), parameters);
    expect_mean(slopes[0], slope0);
    expect_mean(slopes[1], slope1);
    expect_mean(distribution.log_prob(x) + distribution.entropy(), 0);
  }

  ComputationGraph g;
};

TEST_F(Draws, HaveTheMeanItsSlopesAndTheEntropy) {
  expect_family<Normal>(1, 2, 1, 1, 0);
  expect_family<Gumbel>(1, 2, 1 + 2 * 0.5772157, 1, 0.5772157);
  expect_family<Uniform>(-1, 4, 1.5, 0.5, 0.5);
  for (const float a : {0.2F, 1.F, 7.F, 3e4F}) expect_family<Gamma>(a, 2, a / 2, 0.5, -a / 4);
  for (const float a : {0.3F, 5.F})
    expect_family<Beta>(a, 2, a / (a + 2), 2 / std::pow(a + 2, 2), -a / std::pow(a + 2, 2));
}

TEST_F(Draws, OfDiscreteOutcomesHaveTheirProbabilities) {
  expect_mean(Bernoulli{many(std::log(3.F))}.sample(), 0.75);
  const Categorical three{input(g, {3}, {0, -INFINITY, std::log(4.F)}) + zeros(g, {3, kCount})};
  const Expression drawn = three.sample();
  expect_mean(to_float(drawn), 1.6);
  expect_mean(three.log_prob(drawn) + three.entropy(), 0);
}

TEST_F(Draws, OfATanhNormalKeepTheirDensityWhereTanhRoundsToOne) {
  const TanhNormal mild{many(0.5F), many(0.5F)};
  const auto [value, log_prob] = mild.sample_with_log_prob();
  EXPECT_LT(as_scalar(max_dim(abs(log_prob - mild.log_prob(value))).value()), 1e-3);
  expect_mean(log_prob + mild.entropy(), 0);
  // Far out, log(1 - tanh(u)^2) is log(4) - 2u.
  const double entropy = std::log(2 * std::acos(-1) * std::exp(1)) / 2 + std::log(4) - 2 * 30;
  expect_mean(TanhNormal{many(30), many(1)}.sample_with_log_prob().log_prob, -entropy);
}

TEST_F(Draws, HaveTheHostsBitsOnEveryDevice) {
  const auto all_on = [&](Device* device) {
    const NoiseSeed seed(3);
    const Expression a = random_uniform(g, {99}, 0.1F, 3, NoiseSeed(1));
    const Expression p = to_device(a, device);
    const Expression q = p + 1.F;
    const Expression draws = concatenate(
        {Normal{p, q}.sample(seed), TanhNormal{p, q}.sample(seed), Gumbel{p, q}.sample(seed),
         Uniform{p, q}.sample(seed), Gamma{p, q}.sample(seed), Beta{p, q}.sample(seed),
         Bernoulli{p}.sample(seed), to_float(Categorical{p}.sample(seed), device)});
    return as_vector(draws.value());
  };
  EXPECT_EQ(all_on(default_device), all_on(&detail::host_device()));
}

TEST_F(Draws, OutsideTheSupportHaveNoDensity) {
  const Expression one = ones(g, {1});
  const Expression outside = input(g, {2}, {-1.5F, -1e9F});
  for (const Expression& y :
       {Uniform{-one, one}.log_prob(outside), Gamma{one, one}.log_prob(outside),
        Beta{one, one}.log_prob(outside), Bernoulli{one}.log_prob(outside),
        Gumbel{one, one}.log_prob(outside * INFINITY), TanhNormal{one, one}.log_prob(outside)})
    EXPECT_THAT(as_vector(y.value()), testing::Each(-INFINITY));
}

}  // namespace
}  // namespace dynet::distributions
