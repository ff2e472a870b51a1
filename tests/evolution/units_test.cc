// Fitnesses and observations that are huge, tiny or far from 0.

#include <algorithm>
#include <cmath>
#include <limits>

#include <gmock/gmock.h>

#include "evolution/fixtures.h"
#include "support/errors.h"

namespace dynet::test {
namespace {

using Point = std::vector<float>;
using Costs = std::vector<double>;

constexpr double kLargest = std::numeric_limits<double>::max();

/// The weights after a generation from 0, in which each member is told its cost.
Point step_for(ESOptions options, const Costs& costs) {
  ParameterCollection model;
  model.add_parameters({4}, ParameterInitConst(0));
  SimpleSGDTrainer sgd(model, 0.1F);
  sgd.clipping_enabled = false;
  options.population = costs.size();
  options.sigma = 0.1F;
  options.seed = 7;
  ESTrainer es(sgd, options);
  for (const Candidate& candidate : es.ask()) es.tell(candidate, costs[candidate.member]);
  es.finish();
  return weights_of(model);
}

auto is_step(const Point& expected) {
  EXPECT_GT(sphere(expected), 1e-6);
  return testing::Pointwise(testing::FloatNear(1e-5F), expected);
}

Costs costs_in(double unit, double origin) {
  Costs costs{kNaN, 1, 4, 1.5, 9, 2, 6, 5};
  for (double& cost : costs) cost = origin + unit * cost;
  return costs;
}

TEST_P(EachStrategy, TakesTheSameStepInAnyUnitAndFromAnyOrigin) {
  ESOptions settings = options();
  for (const FitnessShaping& shaping : {FitnessShaping(), FitnessShaping(z_scores)}) {
    if (settings.strategy()->traits().shaping) settings.shaping = shaping;
    const Point expected = step_for(settings, costs_in(1, 0));
    for (const double unit : {1e-300, 1e-9, 1e160, 1e307}) {
      EXPECT_THAT(step_for(settings, costs_in(unit, 0)), is_step(expected))
          << "in units of " << unit;
    }
    EXPECT_THAT(step_for(settings, costs_in(1, 1e10)), is_step(expected));
  }
}

TEST_P(EachStrategy, TakesTheLargestPenaltyLikeAnyLargeOne) {
  ESOptions settings = options();
  if (settings.strategy()->traits().shaping) settings.shaping = z_scores;
  for (const size_t member : {0, 4}) {
    Costs costs{3, 1, 4, 1.5, 9, 8, 6, 5};
    costs[member] = 1e30;
    const Point expected = step_for(settings, costs);
    costs[member] = kLargest;
    EXPECT_THAT(step_for(settings, costs), is_step(expected));
  }
}

TEST(Shaping, AFailureRanksBelowTheLargestPenalty) {
  EXPECT_THAT(step_for({}, {kNaN, kLargest, 1, 2}), is_step(step_for({}, {4, 3, 1, 2})));
}

TEST(Shaping, APenaltyOnBothOfAPairLeavesTheRawGradientAlone) {
  const ESOptions raw{.shaping = raw_fitness};
  EXPECT_THAT(step_for(raw, {1e20, 1e20, 1, 2}), is_step(step_for(raw, {0, 0, 1, 2})));
}

TEST(Shaping, AStepThatIsNotFiniteIsRefusedAndChangesNothing) {
  const FitnessShaping broken = [](Span<double> fitness, float* utilities) {
    std::fill_n(utilities, fitness.size(), kNaN);
  };
  for (const StrategyFactory& strategy : {openai_es(), pgpe(), guided_es(), snes()}) {
    for (const FitnessShaping& shaping : {broken, FitnessShaping(raw_fitness)}) {
      Network network;
      SimpleSGDTrainer sgd(network.model);
      ESTrainer es(sgd, {.population = 4, .strategy = strategy, .shaping = shaping});
      for (const Candidate& candidate : es.ask()) es.tell(candidate, 1e300 * candidate.member);
      EXPECT_ERROR(es.finish(), "too large for a float", "z_scores");
      EXPECT_EQ(weights_of(network.model), weights_of(Network().model));
      EXPECT_THAT(gradient_of(network.model), testing::Each(0));
      EXPECT_EQ(es.ask().size(), 4);
    }
  }
}

TEST(ESStats, HasTheMeanOfTheLargestValues) {
  Network network;
  ESTrainer es(network.model, {.population = 4});
  for (const Candidate& candidate : es.ask())
    es.tell(candidate, candidate.member > 0 ? kLargest : 0);
  EXPECT_DOUBLE_EQ(es.finish(Step::kAccumulate).mean, 0.75 * kLargest);
}

TEST(ESStats, SumsAMinibatchBeyondWhatAFloatHolds) {
  Network network;
  ESTrainer es(network.model, {.population = 4});
  const auto sum_of = [&](const Point& values) {
    const auto loss = [&](ComputationGraph& cg) { return input(cg, Dim({1}, 2), values); };
    return es.accumulate_gradient(loss).mean;
  };
  EXPECT_EQ(sum_of({0x1p127F, 0x1p127F}), 0x1p128);
  EXPECT_EQ(sum_of({0x1p30F, 1}), 0x1p30 + 1);
}

TEST(ObservationNormalizer, GivesTheSameInAnyUnit) {
  for (const float unit : {1e-30F, 1e-8F, 1.F, 1e30F}) {
    ObservationNormalizer normalizer;
    normalizer.observe({unit, unit, 1e7F - 1});
    normalizer.observe({5 * unit, std::nextafter(unit, 2 * unit), 1e7F + 1});
    float out[3];
    normalizer.normalize({7 * unit, unit, 1e7F + 3}, out);
    EXPECT_NEAR(out[0], 2, 1e-5);
    EXPECT_LE(std::abs(out[1]), 1e-7 * unit) << "rounding is not magnified";
    EXPECT_NEAR(out[2], 3, 1e-5);
  }
}

}  // namespace
}  // namespace dynet::test
