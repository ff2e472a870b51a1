#include <algorithm>
#include <cmath>
#include <sstream>

#include <gmock/gmock.h>

#include "dynet_lite/ops.h"
#include "evolution/fixtures.h"
#include "support/errors.h"

namespace dynet::test {
namespace {

class Bounded : public EachStrategy {
 protected:
  static ESOptions within(const Bounds& bounds, float sigma) {
    return {
        .population = 0, .sigma = sigma, .strategy = GetParam().make, .seed = 7, .bounds = bounds};
  }
};

INSTANTIATE_TEST_SUITE_P(, Bounded,
                         testing::Values(NamedStrategy{"snes", snes()},
                                         NamedStrategy{"sep_cma_es", sep_cma_es()},
                                         NamedStrategy{"cma_es", cma_es()}),
                         testing::PrintToStringParamName());

TEST_P(Bounded, FindsTheNearestPointOfTheBoxAndTriesNoneOutside) {
  const std::vector<float> lower = {-1, 0.1F, -INFINITY, 300, -1e-3F, -INFINITY};
  const std::vector<float> upper = {1, INFINITY, -0.3F, 300.7F, 1e-3F, INFINITY};
  const std::vector<float> goal = {0.3F, -2, 4, 305, -1, 7};
  size_t outside = 0;
  const auto cost = [&](const std::vector<float>& x) {
    double sum = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      outside += x[i] >= lower[i] && x[i] <= upper[i] ? 0 : 1;
      sum += std::pow(double{x[i]} - goal[i], 2);
    }
    return sum;
  };
  const FunctionSearchResult result = minimize_function(
      cost, {1, 5, -0.3F, 300, 0, 0}, within({lower, upper}, 0.5F), {.max_evaluations = 6000});
  EXPECT_EQ(outside, 0U);
  for (size_t i = 0; i < goal.size(); ++i)
    EXPECT_NEAR(result.x[i], std::clamp(goal[i], lower[i], upper[i]), 1e-4) << i;
}

TEST_P(Bounded, KeepsTheMembersOfAGraphInsideUnderAHugeSigma) {
  const Network network;
  ESTrainer es(network.model, within({-0.5F, 0.7F}, 30));
  for (int generation = 0; generation < 10; ++generation) {
    const ESStats stats = es.minimize([&](ComputationGraph& cg) {
      const Expression all =
          concatenate({reshape(parameter(cg, network.first), {35}), lookup(cg, network.table, 2U)});
      return where(sum_elems((all < -0.5F) + (all > 0.7F)), NAN, sum_elems(all));
    });
    ASSERT_EQ(stats.failed, 0U);
    ASSERT_LT(stats.best, stats.worst);
    ASSERT_THAT(weights_of(network.model),
                testing::Each(testing::AllOf(testing::Ge(-0.5F), testing::Le(0.7F))));
  }
}

TEST_P(Bounded, ResumesToTheBitAndOnlyWithBounds) {
  Network whole, resumed;
  ESTrainer first(whole.model, within({-0.5F, 0.5F}, 0.5F));
  for (int generation = 0; generation < 5; ++generation) first.minimize(loss_of(whole));
  std::stringstream state;
  first.save(state);
  std::istringstream copy(state.str());
  EXPECT_ERROR(ESTrainer(whole.model, options()).populate(copy), "bounded");

  resumed.model.copy_from(whole.model);
  ESTrainer second(resumed.model, within({-0.5F, 0.5F}, 0.5F));
  second.populate(state);
  for (int generation = 0; generation < 3; ++generation) {
    first.minimize(loss_of(whole));
    second.minimize(loss_of(resumed));
  }
  EXPECT_EQ(weights_of(resumed.model), weights_of(whole.model));
}

TEST_P(Bounded, SearchesAboutWeightsThatTheProgramSets) {
  ParameterCollection model;
  Parameter x = model.add_parameters({1}, ParameterInitConst(0));
  ESTrainer es(model, within({-1, 1}, 1e-4F));
  for (const float weight : {0.F, 0.98F, -0.95F, 0.5F}) {
    x.set_value({weight});
    for (const Candidate& candidate : es.ask()) {
      EXPECT_NEAR(es.weights_of(candidate)[0], weight, 1e-3);
      es.tell(candidate, es.weights_of(candidate)[0]);
    }
    es.finish();
  }
  x.set_value({1.5F});
  EXPECT_ERROR(es.ask(), "weight 0", "1.5", "start within");
}

TEST(BoundsOption, IsCheckedAndReadFromJson) {
  const Network network;
  const auto with = [&](const Bounds& bounds, const StrategyFactory& strategy) {
    ESTrainer(network.model, {.strategy = strategy, .bounds = bounds}).ask();
  };
  EXPECT_ERROR(with({-1, 1}, openai_es()), "openai_es", "cma_es");
  EXPECT_ERROR(with({1, -1}, snes()), "no room");
  EXPECT_ERROR(with({NAN, 1}, snes()), "no room");
  EXPECT_ERROR(with({{-1, -1, -1}, {1, 1, 1}}, snes()), "3 bounds for 83 weights");
  const Bounds read = parse_es_options(R"({"strategy": "snes", "bounds": {"lower": 2}})").bounds;
  EXPECT_THAT(read.lower, testing::ElementsAre(2));
  EXPECT_THAT(read.upper, testing::ElementsAre(INFINITY));
}

}  // namespace
}  // namespace dynet::test
