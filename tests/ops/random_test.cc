// Random nodes in a graph. tests/devices holds the distributions themselves to account.

#include <cmath>
#include <set>

#include <gmock/gmock.h>

#include "dynet_lite/devices/noise/streams.h"
#include "ops/cases.h"
#include "support/errors.h"

namespace dynet::test {
namespace {

using Floats = std::vector<float>;

constexpr unsigned kDraws = 20000;
/// Four standard errors of a mean of that many terms with a variance of 1.
const double kSlack = 4 / std::sqrt(kDraws);

double mean_of(const Expression& x) { return as_scalar(mean_batches(mean_elems(x)).value()); }

double correlation(const Floats& a, const Floats& b) {
  ComputationGraph g;
  const Dim dim({static_cast<unsigned>(a.size())});
  const auto standard = [&](const Floats& values) {
    return layer_norm(input(g, dim, values), ones(g, dim), zeros(g, dim));
  };
  return mean_of(cmult(standard(a), standard(b)));
}

/// Calls a random op on `x`, with a seed or without.
#define EITHER(op, ...)                                                \
  [](const Expression& x, const NoiseSeed* seed) {                     \
    return seed != nullptr ? op(__VA_ARGS__, *seed) : op(__VA_ARGS__); \
  }

using RandomOp = Expression (*)(const Expression&, const NoiseSeed*);

const RandomOp kRandomOps[] = {
    EITHER(random_normal, *x.pg, x, 0, 1),
    EITHER(random_truncated_normal, *x.pg, x, 0, 1),
    EITHER(random_uniform, *x.pg, x, 0, 1),
    EITHER(random_bernoulli, *x.pg, x, 0.5F, 1),
    EITHER(random_gumbel, *x.pg, x, 0, 1),
    EITHER(noise, x, 1),
    EITHER(dropout, x, 0.5F),
    EITHER(dropout_dim, x, 0, 0.5F),
    EITHER(dropout_batch, x, 0.5F),
    EITHER(reparameterized_normal, x, x),
    EITHER(random_categorical, x),
    EITHER(gumbel_softmax, x, 1),
    EITHER(straight_through_gumbel_softmax, x, 1),
};

Expression first_row(RandomOp op, ComputationGraph& g, const NoiseSeed* seed) {
  return pick(op(ones(g, Dim({2}, kDraws)), seed), 0U);
}

TEST(RandomNodes, NodesAndCallsAreIndependent) {
  for (const RandomOp& op : kRandomOps) {
    SCOPED_TRACE(&op - kRandomOps);
    ComputationGraph g;
    const Expression first = first_row(op, g, nullptr);
    const Expression second = first_row(op, g, nullptr);
    const Floats drawn = as_vector(g.forward(second));
    EXPECT_NEAR(correlation(drawn, as_vector(first.value())), 0, kSlack);
    EXPECT_EQ(as_vector(g.incremental_forward(second)), drawn);
    EXPECT_NEAR(correlation(drawn, as_vector(g.forward(second))), 0, kSlack);
  }
}

TEST(RandomNodes, AnOwnSeedIgnoresTheGlobalOneAndLeavesItAlone) {
  for (const RandomOp& op : kRandomOps) {
    SCOPED_TRACE(&op - kRandomOps);
    const auto draw = [&](NoiseSeed seed) {
      ComputationGraph g;
      return as_vector(first_row(op, g, &seed).value());
    };
    const Floats drawn = draw(NoiseSeed(5));
    detail::set_noise_seed(noise_state().seed + 1);
    EXPECT_EQ(draw(NoiseSeed(5)), drawn);
    EXPECT_EQ(noise_state().draws, 0U);
    EXPECT_NEAR(correlation(drawn, draw(NoiseSeed(6))), 0, kSlack);
    EXPECT_NEAR(correlation(drawn, draw(NoiseSeed(5, 1))), 0, kSlack);
  }
}

TEST(RandomNodes, TheShapeMayComeFromAPointerOrAnExpression) {
  ComputationGraph g;
  Dim dim({2, 3});
  const Expression bound = random_uniform(g, &dim, 1, 1);
  const Expression alike = random_normal(g, transpose(bound), 2, 0);
  const Expression total = sum_batches(sum_elems(alike));
  EXPECT_EQ(as_scalar(g.forward(total)), 12);
  dim = Dim({5, 7}, 2);
  EXPECT_EQ(as_scalar(g.forward(total)), 140);
  EXPECT_EQ(alike.dim(), Dim({7, 5}, 2));
  dim = Dim({0});
  EXPECT_ERROR(g.forward(total), "random_uniform", "{0}");
  dim = Dim({1, 1});
  EXPECT_EQ(as_scalar(g.forward(total)), 2);
  EXPECT_ERROR(random_normal(g, static_cast<const Dim*>(nullptr)), "random_normal", "null");
}

TEST(RandomNodes, EachDropoutTiesItsOwnAxesAndKeepsTheMean) {
  ComputationGraph g;
  const Expression x = ones(g, Dim({20, 20}, 1000));
  const auto spreads = [&](const Expression& y) {
    return std::vector<bool>{mean_of(std_dim(y, {0})) > 1e-3, mean_of(std_dim(y, {1})) > 1e-3,
                             mean_of(std_batches(y)) > 1e-3};
  };
  using testing::ElementsAre;
  EXPECT_THAT(spreads(dropout(x, 0.5F)), ElementsAre(true, true, true));
  EXPECT_THAT(spreads(dropout_dim(x, 0, 0.5F)), ElementsAre(false, true, true));
  EXPECT_THAT(spreads(dropout_dim(x, 1, 0.5F)), ElementsAre(true, false, true));
  EXPECT_THAT(spreads(dropout_batch(x, 0.5F)), ElementsAre(false, false, true));
  EXPECT_NEAR(mean_of(dropout(x, 0.3F)), 1, kSlack);
  EXPECT_NEAR(mean_of(dropout_dim(x, 0, 0.3F)), 1, kSlack);

  ComputationGraph small;
  const Expression block = block_dropout(ones(small, Dim({2}, 2)), 0.5F);
  std::set<Floats> outcomes;
  for (int i = 0; i < 40; ++i) outcomes.insert(as_vector(small.forward(block)));
  EXPECT_THAT(outcomes, ElementsAre(Floats(4, 0), Floats(4, 2)));
}

TEST(RandomNodes, CategoricalDrawsFollowTheSoftmax) {
  ComputationGraph g;
  const Floats probabilities = {0.6F, 0.1F, 0, 0.3F};
  const Expression logits = log(input(g, {4}, probabilities)) + constant(g, Dim({1}, kDraws), 5);
  for (const Expression& draws :
       {random_categorical(logits), straight_through_gumbel_softmax(logits, 3),
        gumbel_softmax(logits, 0.01F)}) {
    const Floats shares = as_vector(mean_batches(draws).value());
    EXPECT_THAT(shares, testing::Pointwise(testing::FloatNear(kSlack / 2), probabilities));
    EXPECT_EQ(shares[2], 0);
  }
}

TEST(RandomNodes, LstmWeightNoiseHasItsStandardDeviation) {
  ComputationGraph g;
  constexpr unsigned kUnits = 500;
  const Expression gates =
      vanilla_lstm_gates(ones(g, {3}), zeros(g, {kUnits}), zeros(g, {4 * kUnits, 3}),
                         zeros(g, {4 * kUnits, kUnits}), zeros(g, {4 * kUnits}), 0.25F);
  // Three weights and a bias, each with a variance of 1/16.
  EXPECT_NEAR(mean_of(std_elems(atanh(pick_range(gates, 3 * kUnits, 4 * kUnits)))), 0.5, 0.07);
}

}  // namespace
}  // namespace dynet::test
