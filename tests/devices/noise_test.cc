#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

#include <gtest/gtest.h>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/noise/philox.h"
#include "dynet_lite/devices/noise/transforms.h"
#include "dynet_lite/devices/threads.h"

namespace dynet::detail {
namespace {

using Kind = Distribution::Kind;
using Words = std::array<uint32_t, 4>;
constexpr NoiseKey kKey{0x0123456789ABCDEF, 0xFEDCBA9876543210};

Words philox(Words counter, uint32_t key_low, uint32_t key_high) {
  uint64_t counters[1][4] = {{counter[0], counter[1], counter[2], counter[3]}};
  math::philox(counters, math::PhiloxKey(uint64_t{key_high} << 32 | key_low));
  std::copy_n(counters[0], 4, counter.begin());
  return counter;
}

std::vector<float> draw(Distribution distribution, size_t count, NoiseKey key = kKey,
                        uint64_t first = 0) {
  std::vector<float> samples(count);
  host_device().fill_noise(samples.data(), count, distribution, key, first, 1);
  return samples;
}

template <Kind kKind>
std::array<float, 4> scalar_samples(Words words, float location = 0, float scale = 1) {
  const uint32_t plain[4] = {words[0], words[1], words[2], words[3]};
  float samples[4];
  math::samples_of<kKind>(plain, Distribution{kKind, location, scale}, samples);
  return std::to_array(samples);
}

uint64_t fingerprint(const std::vector<float>& samples) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const float x : samples) hash = (hash ^ std::bit_cast<uint32_t>(x)) * 0x100000001B3;
  return hash;
}

double mean_of(const std::vector<float>& samples, const std::function<double(double)>& f) {
  double sum = 0;
  for (const float x : samples) sum += f(x);
  return sum / static_cast<double>(samples.size());
}

double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

/// The Kolmogorov-Smirnov statistic times the root of the count: over 1.95 once in a thousand.
double kolmogorov_smirnov(std::vector<float> samples, const std::function<double(double)>& cdf) {
  std::sort(samples.begin(), samples.end());
  const auto count = static_cast<double>(samples.size());
  double worst = 0;
  for (size_t i = 0; i < samples.size(); ++i) {
    const double expected = cdf(samples[i]) * count;
    worst = std::max({worst, expected - i, i + 1 - expected});
  }
  return worst / std::sqrt(count);
}

// The known answers that Random123 publishes for philox4x32 with ten rounds.
TEST(Philox, GivesThePublishedAnswers) {
  EXPECT_EQ(philox({0, 0, 0, 0}, 0, 0), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(philox({~0U, ~0U, ~0U, ~0U}, ~0U, ~0U),
            (Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0xa4093822, 0x299f31d0),
            (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

template <Kind kKind>
void expect_the_scalar_formula() {
  // Across the point where the low word of the counter wraps.
  const uint64_t first = (uint64_t{1} << 34) - 1000;
  const std::vector<float> samples = draw({kKind, 0.25F, 3}, 2000, kKey, first);
  for (uint64_t i = first; i < first + samples.size(); ++i) {
    const uint64_t counter = i / 64 * 16 + i % 16;
    const Words words = philox({static_cast<uint32_t>(counter),
                                static_cast<uint32_t>(counter >> 32), 0x76543210, 0xFEDCBA98},
                               0x89ABCDEF, 0x01234567);
    ASSERT_EQ(samples[i - first], scalar_samples<kKind>(words, 0.25F, 3)[i % 64 / 16]) << i;
  }
}

TEST(Noise, VectorsGiveTheBitsOfTheScalarFormula) {
  expect_the_scalar_formula<Kind::kUniform>();
  expect_the_scalar_formula<Kind::kBernoulli>();
  expect_the_scalar_formula<Kind::kNormal>();
  expect_the_scalar_formula<Kind::kTruncatedNormal>();
  expect_the_scalar_formula<Kind::kGumbel>();
}

// These bits are part of the API: saved keys and seeds must replay in every later release.
TEST(Noise, BitsArePinnedForAnyThreadCount) {
  for (const unsigned threads : {1, 3}) {
    set_thread_count(threads);
    EXPECT_EQ(fingerprint(draw(Distribution::uniform(-1, 2), 100001)), 4300388497849109045U);
    EXPECT_EQ(fingerprint(draw(Distribution::bernoulli(0.3F, 2), 100001)), 11412291107346222431U);
    EXPECT_EQ(fingerprint(draw(Distribution::normal(1, 3), 100001)), 3362501439647896800U);
    EXPECT_EQ(fingerprint(draw(Distribution::truncated_normal(1, 3), 100001)),
              16810390152466464316U);
    EXPECT_EQ(fingerprint(draw(Distribution::gumbel(1, 3), 100001)), 14558100505631468343U);
  }
  set_thread_count(0);
}

TEST(Noise, IsFiniteForTheExtremeWords) {
  for (const uint32_t word : {0U, 1U, ~0U, 0x80000000U, 0x7FFFFFFFU}) {
    const Words words = {word, word, word, word};
    for (const float x : scalar_samples<Kind::kNormal>(words)) EXPECT_LT(std::abs(x), 6.6F);
    for (const float x : scalar_samples<Kind::kGumbel>(words)) EXPECT_LT(std::abs(x), 17.F);
    for (const float x : scalar_samples<Kind::kTruncatedNormal>(words)) EXPECT_LE(std::abs(x), 2.F);
    for (const float x : scalar_samples<Kind::kUniform>(words)) EXPECT_TRUE(x >= 0 && x < 1);
    for (const float x : scalar_samples<Kind::kBernoulli>(words, 1, 1)) EXPECT_EQ(x, 1);
    for (const float x : scalar_samples<Kind::kBernoulli>(words, 0, 1)) EXPECT_EQ(x, 0);
  }
}

TEST(Noise, FollowsEachDistributionFunction) {
  const size_t count = 200000;
  EXPECT_LT(kolmogorov_smirnov(draw(Distribution::uniform(-1, 3), count),
                               [](double x) { return (x + 1) / 4; }),
            1.95);
  EXPECT_LT(kolmogorov_smirnov(draw(Distribution::normal(1, 2), count),
                               [](double x) { return normal_cdf((x - 1) / 2); }),
            1.95);
  EXPECT_LT(kolmogorov_smirnov(draw(Distribution::gumbel(1, 2), count),
                               [](double x) { return std::exp(-std::exp((1 - x) / 2)); }),
            1.95);
  const auto truncated = [](double x) {
    return (normal_cdf(x) - normal_cdf(-2)) / (1 - 2 * normal_cdf(-2));
  };
  EXPECT_LT(kolmogorov_smirnov(draw(Distribution::truncated_normal(0, 1), count), truncated), 1.95);
  EXPECT_NEAR(mean_of(draw(Distribution::bernoulli(0.2F, 5), count), std::identity()), 1,
              4 * 2 / std::sqrt(count));
}

// Each bound is four standard errors.
TEST(Noise, NormalsHaveTheRightMomentsAndTails) {
  const std::vector<float> samples = draw(Distribution::normal(0, 1), 1 << 21);
  const double error = 4 / std::sqrt(samples.size());
  EXPECT_NEAR(mean_of(samples, [](double x) { return x; }), 0, error);
  EXPECT_NEAR(mean_of(samples, [](double x) { return x * x; }), 1, error * std::sqrt(2));
  EXPECT_NEAR(mean_of(samples, [](double x) { return x * x * x; }), 0, error * std::sqrt(15));
  EXPECT_NEAR(mean_of(samples, [](double x) { return x * x * x * x; }), 3, error * std::sqrt(96));
  for (const double edge : {-4.0, -3.0, 3.0, 4.0}) {
    const double mass = normal_cdf(-std::abs(edge));
    EXPECT_NEAR(mean_of(samples, [=](double x) { return x / edge > 1 ? 1 : 0; }), mass,
                error * std::sqrt(mass));
  }
}

TEST(Noise, NeighboursAreIndependent) {
  const size_t count = 200000;
  const auto normals = [](NoiseKey key, uint64_t first) {
    return draw(Distribution::normal(0, 1), count, key, first);
  };
  const std::vector<float> base = normals({7, 7}, 0);
  // The next seed, the next stream, the next element, and the other half of a Box-Muller pair.
  for (const auto& other :
       {normals({8, 7}, 0), normals({7, 8}, 0), normals({7, 7}, 1), normals({7, 7}, 16)}) {
    double products = 0;
    double products_of_squares = 0;
    for (size_t i = 0; i < count; ++i) {
      products += base[i] * other[i];
      products_of_squares += (base[i] * base[i] - 1) * (other[i] * other[i] - 1) / 2;
    }
    EXPECT_LT(std::abs(products), 4 * std::sqrt(count));
    EXPECT_LT(std::abs(products_of_squares), 4 * std::sqrt(count));
  }
}

}  // namespace
}  // namespace dynet::detail
