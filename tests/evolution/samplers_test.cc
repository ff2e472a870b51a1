#include <algorithm>
#include <random>
#include <set>
#include <thread>

#include <gmock/gmock.h>

#include "dynet_lite/runtime/init.h"
#include "evolution/fixtures.h"
#include "support/errors.h"

namespace dynet::test {
namespace {

using testing::ElementsAre;
using testing::IsSubsetOf;
using testing::UnorderedElementsAre;
using Columns = std::vector<unsigned>;

template <class Sampler>
class Sampling : public testing::Test {};
using Samplers = testing::Types<GaussianSampling, CachedGaussianSampling>;
TYPED_TEST_SUITE(Sampling, Samplers);

TYPED_TEST(Sampling, AKeyGivesItsNoiseAgainInAnotherSampler) {
  TypeParam sampler;
  sampler.load_config({.seed = 3, .std = 2});
  std::vector<float> first(5001);
  std::vector<float> second(first.size());
  const uint64_t key = sampler.sampling(first.data(), first.size());
  EXPECT_NE(sampler.sampling(second.data(), second.size()), key);
  EXPECT_NE(first, second);
  EXPECT_NEAR(sphere(first) / first.size(), 4, 0.3);

  TypeParam({.seed = 3, .std = 2}).resampling(key, second.data(), second.size());
  EXPECT_EQ(first, second);
  sampler.read(key, 77, 1, second.data());
  EXPECT_EQ(second[0], first[77]);
  TypeParam({.seed = 4, .std = 2}).resampling(key, second.data(), second.size());
  EXPECT_NE(first, second);
  EXPECT_ERROR(sampler.load_config({.std = -1}), "std is -1");
  EXPECT_EQ(sampler.config().std, 2);
}

TEST(CachedGaussianSampling, StaysInsideItsTable) {
  CachedGaussianSampling sampler({.cache_size = 10});
  float noise[11];
  EXPECT_EQ(sampler.sampling(noise, 10), 0);
  std::set<uint64_t> keys;
  for (int i = 0; i < 100; ++i) keys.insert(sampler.sampling(noise, 8));
  EXPECT_THAT(keys, ElementsAre(0, 1, 2));
  EXPECT_ERROR(sampler.sampling(noise, 11), "11 numbers", "table of 10", "cache_size");
  EXPECT_ERROR(sampler.resampling(3, noise, 8), "key 3", "table of 10");
  EXPECT_ERROR(sampler.resampling(~uint64_t{0}, noise, 8), "table of 10");
  EXPECT_ERROR(sampler.load_config({.cache_size = 0}), "cache_size is 0");
}

TEST(GaussianSampling, ItsDeviationIsAPartOfSigma) {
  for (const unsigned rank : {0, 1}) {
    const auto run = [&](float sigma, float deviation) {
      Network network;
      ESTrainer es(network.model,
                   {.sigma = sigma,
                    .rank = rank,
                    .shaping = raw_fitness,
                    .sampler = std::make_shared<GaussianSampling>(SamplingConfig{.std = deviation}),
                    .seed = 1});
      EXPECT_EQ(es.accumulate_gradient(loss_of(network)).sigma, sigma * deviation);
      return gradient_of(network.model);
    };
    EXPECT_EQ(run(0.01F, 4), run(0.04F, 1));
  }
  EXPECT_ERROR(GaussianSampling({.std = 3e38F}), "std is 3e+38");
}

TEST(WeightedSampling, DrawsInProportionToWhatIsLeft) {
  constexpr int kTrials = 20000;
  double firsts[4] = {};
  double zero_then_two = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Columns drawn = WeightedSamplingWithoutReplacement({1, 0, 2, 5}, 2);
    ASSERT_EQ(drawn.size(), 2);
    ASSERT_NE(drawn[0], drawn[1]);
    ASSERT_NE(drawn[1], 1);
    firsts[drawn[0]] += 1.0 / kTrials;
    zero_then_two += drawn == Columns{0, 2} ? 1.0 / kTrials : 0;
  }
  EXPECT_NEAR(firsts[0], 1.0 / 8, 0.01);
  EXPECT_EQ(firsts[1], 0);
  EXPECT_NEAR(firsts[3], 5.0 / 8, 0.015);
  EXPECT_NEAR(zero_then_two, 1.0 / 8 * 2 / 7, 0.005);
}

TEST(WeightedSampling, NeverDrawsAWeightOfZero) {
  EXPECT_THAT(WeightedSamplingWithoutReplacement({0, 1e-30F, 0, 3}, 4), UnorderedElementsAre(1, 3));
  EXPECT_ERROR(WeightedSamplingWithoutReplacement({1, -1}, 1), "weight 1 is -1");
  EXPECT_ERROR(WeightedSamplingWithoutReplacement({1, 1}, 3), "3 of 2");
}

TEST(ColumnSampler, DrawsNestedSortedSetsOfTheRightSize) {
  ColumnSampler sampler(100, {0.29, 0.5, 0.01});
  const Columns run = sampler.run_set();
  const Columns step = sampler.step_set(3);
  EXPECT_EQ(run.size(), 29);
  EXPECT_EQ(step.size(), 14);
  EXPECT_TRUE(std::ranges::is_sorted(run) && std::ranges::is_sorted(step));
  EXPECT_THAT(step, IsSubsetOf(run));
  std::set<unsigned> of_examples;
  for (int example = 0; example < 200; ++example) {
    ASSERT_EQ(sampler.example_set(3, example).size(), 1);
    of_examples.insert(sampler.example_set(3, example)[0]);
  }
  EXPECT_EQ(Columns(of_examples.begin(), of_examples.end()), step);

  EXPECT_NE(sampler.step_set(4), step);
  EXPECT_EQ(sampler.step_set(3), step);
  sampler.start_run(1);
  EXPECT_NE(sampler.run_set(), run);
  EXPECT_THAT(sampler.step_set(3), IsSubsetOf(sampler.run_set()));
}

TEST(ColumnSampler, RoundsDownAmongMillionsOfColumns) {
  EXPECT_EQ(ColumnSampler(1000000, {.by_run = 0.99999995}).run_set().size(), 999999);
}

TEST(ColumnSampler, DependsOnItsSeedAlone) {
  const auto draw = [](uint64_t seed) {
    return ColumnSampler(50, {0.8, 0.8, 0.5}, {}, seed).example_set(2, 9);
  };
  const Columns first = draw(1);
  reset_rng(99);
  EXPECT_EQ(draw(1), first);
  EXPECT_NE(draw(2), first);
}

TEST(ColumnSampler, HonoursFeatureWeights) {
  EXPECT_THAT(ColumnSampler(3, {}, {1, 0, 1}).example_set(0, 0), ElementsAre(0, 2));
  ColumnSampler sampler(3, {.by_step = 0.5}, {1, 0, 3});
  double counts[3] = {};
  for (int step = 0; step < 4000; ++step) ++counts[sampler.step_set(step).at(0)];
  EXPECT_EQ(counts[1], 0);
  EXPECT_NEAR(counts[2] / 4000, 0.75, 0.03);
  EXPECT_ERROR(ColumnSampler(2, {}, {0, 0}), "no column can be drawn");
  EXPECT_ERROR(ColumnSampler(3, {}, {1, 1}), "2 weights for 3 columns");
  EXPECT_ERROR(ColumnSampler(3, {.by_step = 0}), "by_step is 0");
}

TEST(FeatureDropout, KeepsAndRescalesEachExamplesSet) {
  ColumnSampler sampler(8, {1, 0.5, 0.5});
  ComputationGraph cg;
  const Expression x = ones(cg, Dim({8, 2}, 3));
  const Expression y = feature_dropout(x, sampler, 5);
  feature_dropout(x, sampler, 6);
  std::vector<float> expected(8 * 2 * 3);
  for (unsigned example = 0; example < 3; ++example) {
    for (const unsigned row : sampler.example_set(5, example)) {
      expected[example * 16 + row] = expected[example * 16 + 8 + row] = 4;
    }
  }
  EXPECT_EQ(as_vector(cg.forward(y)), expected);
  EXPECT_ERROR(feature_dropout(ones(cg, {7}), sampler, 0), "{7}", "8 features");
}

TEST(GlobalRandom, FollowsTheSeedOnEachThreadApart) {
  static_assert(std::uniform_random_bit_generator<GlobalRandomEngine>);
  reset_rng(5);
  const uint64_t first = GlobalRandom()();
  EXPECT_NE(GlobalRandom()(), first);
  reset_rng(5);
  std::thread([&] { EXPECT_NE(GlobalRandom()(), first); }).join();
  EXPECT_EQ(GlobalRandom()(), first);

  GlobalRandom().seed(0);
  EXPECT_EQ(GlobalRandom()(), 0xE220A8397B1DCDAFU);  // The first word of SplitMix64.
  GlobalRandom().seed();
}

TEST(GlobalRandom, CanBeReplacedByTheHost) {
  set_global_random([] { return uint64_t{1} << 63; });
  std::thread([] { EXPECT_EQ(GlobalRandom()(), uint64_t{1} << 63); }).join();
  EXPECT_THAT(WeightedSamplingWithoutReplacement({2, 1, 3}, 3), ElementsAre(2, 0, 1));
  set_global_random(nullptr);
  EXPECT_NE(GlobalRandom()(), GlobalRandom()());
}

}  // namespace
}  // namespace dynet::test
