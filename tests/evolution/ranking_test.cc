// A GPU ranks a population by itself, unless the shaping is a function of the user's.

#include <gmock/gmock.h>

#include "evolution/fixtures.h"

namespace dynet::test {
namespace {

using testing::Each;

struct Outcome {
  ESStats stats;
  std::vector<float> weights;
};

/// One generation in which many members tie, some are NaN and some are infinite.
Outcome rough_generation(const ESOptions& options, bool maximizes) {
  Network network;
  SimpleSGDTrainer sgd(network.model, 1);
  ESTrainer es(sgd, options);
  const auto objective = [&](ComputationGraph& cg) {
    const Expression level = round(4 * pick(parameter(cg, network.bias), 0U), zero_gradient);
    return log(level + 1) + round(pick(parameter(cg, network.bias), 1U), zero_gradient);
  };
  return {maximizes ? es.maximize(objective) : es.minimize(objective), weights_of(network.model)};
}

TEST(Ranking, IsTheSameWhereverItIsDone) {
  for (const auto shaping : {centered_ranks, log_ranks}) {
    for (const unsigned population : {62, 700}) {
      const bool maximizes = population > 100;
      ESOptions options{.population = population, .sigma = 0.5F, .shaping = shaping, .seed = 3};
      const Outcome built_in = rough_generation(options, maximizes);
      options.shaping = [&](Span<double> best_first, float* out) { shaping(best_first, out); };
      const Outcome own = rough_generation(options, maximizes);
      EXPECT_THAT(built_in.weights, testing::Pointwise(testing::FloatNear(1e-5F), own.weights));
      EXPECT_NE(own.weights, weights_of(Network().model));
      EXPECT_GT(own.stats.failed, 0U);
      EXPECT_EQ(built_in.stats.failed, own.stats.failed);
      EXPECT_EQ(built_in.stats.mean, own.stats.mean);
      EXPECT_EQ(built_in.stats.best, own.stats.best);
    }
  }
}

TEST(Ranking, AFlatGenerationHasNoGradientAndStillReportsItsFitness) {
  Network network;
  ESTrainer es(network.model, {.population = 34});
  for (const float fitness : {3.F, 4.F}) {
    const auto flat = [&](ComputationGraph& cg) { return input(cg, fitness); };
    EXPECT_EQ(es.accumulate_gradient(flat).mean, fitness);
    EXPECT_THAT(gradient_of(network.model), Each(0));
  }
}

TEST(Ranking, SumsAMinibatchThatGrowsAfterItIsBuilt) {
  Network network;
  ESTrainer es(network.model, {.population = 4, .sigma = 1e-5F});
  std::vector<unsigned> rows{1};
  const auto objective = [&](ComputationGraph& cg) {
    const Expression first_elements = pick(lookup(cg, network.table, &rows), 0U);
    rows.push_back(3);
    return first_elements;
  };
  const std::vector<float> table = as_vector(network.table.get_storage().whole_values());
  EXPECT_NEAR(es.accumulate_gradient(objective).mean,
              table[Network::kInputs] + table[3 * Network::kInputs], 1e-4);
}

}  // namespace
}  // namespace dynet::test
