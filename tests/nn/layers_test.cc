// What PyTorch's records cannot show: first weights, noise, state and refusals.

#include <cmath>

#include <gmock/gmock.h>

#include "dynet_lite/es.h"
#include "dynet_lite/export.h"
#include "dynet_lite/function.h"
#include "dynet_lite/indices.h"
#include "dynet_lite/nn.h"
#include "dynet_lite/ops/scan.h"
#include "dynet_lite/training.h"
#include "support/errors.h"
#include "support/files.h"

namespace dynet {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatEq;
using testing::FloatNear;
using testing::Pointwise;

class Layer : public testing::Test {
 protected:
  static std::vector<float> values(const Parameter& p) { return as_vector(*p.values()); }
  static float variance_of(const std::vector<Expression>& draws) {
    return as_scalar(square(std_elems(concatenate(draws))).value());
  }

  ParameterCollection model;
  ComputationGraph g;
};

TEST_F(Layer, FirstWeightsAreUniformWithinTheRootOfTheFanIn) {
  const std::pair<Parameter, float> cases[] = {
      {nn::Linear(model, "a", 100, 30).weight, 0.1F},
      {nn::Conv2d(model, "b", 8, 30, 5, {.groups = 2}).weight, 0.1F},
      {nn::ConvTranspose2d(model, "c", 30, 4, 5).weight, 0.1F}};
  for (const auto& [weight, bound] : cases) {
    const std::vector<float> all = values(weight);
    EXPECT_NEAR(std::ranges::max(all), bound, 1e-3);
    EXPECT_NEAR(std::ranges::min(all), -bound, 1e-3);
  }
}

TEST_F(Layer, AnInitializerFillsAFilterInTheOrderOfConv2d) {
  const std::vector<float> filter = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  const nn::Conv2d conv(model, "conv", 2, 3, {2, 1},
                        {.bias = false, .weight_init = ParameterInitFromVector(filter)});
  const Expression x = random_normal(g, {3, 2, 2});
  const Expression plain = conv2d(x, input(g, {2, 1, 2, 3}, filter), {1, 1});
  EXPECT_EQ(as_vector(conv(x).value()), as_vector(plain.value()));
}

TEST_F(Layer, DropoutRestsUnlessTheGraphTrains) {
  const Expression x = ones(g, {20, 5});
  EXPECT_THAT(as_vector(nn::Dropout()(x).value()), testing::Contains(0));
  g.set_training(false);
  for (const Expression& y : {nn::Dropout()(x), dropout_dim(x, 0, 0.9F), block_dropout(x, 0.9F)})
    EXPECT_THAT(as_vector(y.value()), Each(1));
  EXPECT_TRUE(ComputationGraph().is_training());
}

// The noise of a weight is the product of two factors, each of mean square E|e| = sqrt(2 / pi).
TEST_F(Layer, NoisyWeightsHaveTheStatedVariance) {
  const ParameterInitConst zero(0);
  const nn::NoisyLinear noisy(model, "noisy", 4, 20, {1, zero, zero});
  const nn::BayesianLinear bayesian(model, "bayesian", 4, 20, {1, zero, zero, zero});
  const Expression x = constant(g, {4}, 0.5F);
  std::vector<Expression> factorised, independent;
  for (int i = 0; i < 500; ++i) {
    factorised.push_back(noisy(x));
    independent.push_back(bayesian(x));
  }
  const double factor = std::sqrt(2 / std::acos(-1));
  EXPECT_NEAR(variance_of(factorised), 0.25 * factor * (factor + 1), 0.03);
  EXPECT_NEAR(variance_of(independent), 2 * std::pow(std::log(2), 2), 0.05);
}

TEST_F(Layer, ARecurrentStateCarriesASequenceOn) {
  const nn::LSTM lstm(model, "lstm", 3, 4, {.layers = 2});
  const Expression x = random_normal(g, Dim({3, 5}, 2));
  nn::RecurrentState state;
  const Expression start = lstm(pick_range(x, 0, 2, 1), state);
  const Expression in_parts = concatenate_cols({start, lstm(pick_range(x, 2, 5, 1), state)});
  EXPECT_THAT(as_vector(in_parts.value()), Pointwise(FloatNear(1e-6), as_vector(lstm(x).value())));
}

TEST_F(Layer, RunningStatisticsMoveOnceAStepAndAreNeverTrained) {
  const nn::BatchNorm1d norm(model, "norm", 1, {.momentum = 0.5F});
  model.set_updated(false);
  model.set_updated(true);
  EXPECT_EQ(model.updated_parameter_count(), 2U);
  AdamWTrainer trainer(model);
  const Expression x = input(g, Dim({1}, 2), {1, 7});
  Function step({x}, {sum_batches(square(norm(x)))}, trainer);
  EXPECT_THAT(values(norm.running_mean), ElementsAre(0));
  float loss = 0;
  for (const std::vector<float>& data : {std::vector{1.F, 7.F}, {NAN, 1.F}, {1.F, 7.F}}) {
    if (std::isnan(data[0])) {
      g.forward(norm(input(g, x.dim(), data)));
    } else {
      step.run({data}, {&loss});
    }
  }
  EXPECT_THAT(values(norm.running_mean), ElementsAre(FloatEq(3.5F)));
  EXPECT_THAT(values(norm.running_var), ElementsAre(FloatEq(18 - 17.F / 8)));
}

TEST_F(Layer, RunningStatisticsAreReadAndMovedInTheOrderOfTheProgram) {
  const nn::BatchNorm1d norm(model, "norm", 1, {.epsilon = 0, .momentum = 1});
  std::vector<Expression> evaluated;
  for (const float mean : {2.F, 6.F, 0.F}) {
    g.set_training(false);
    evaluated.push_back(norm(tanh(tanh(zeros(g, {1}))) + 10.F));
    g.set_training(true);
    norm(input(g, Dim({1}, 3), {mean - 2, mean, mean + 2}));
  }
  const Expression all = concatenate(evaluated);
  EXPECT_THAT(as_vector(all.value()), Pointwise(FloatNear(1e-5), {10.F, 4.F, 2.F}));
  g.backward(sum_elems(all));
  EXPECT_NEAR(as_scalar(*norm.weight.gradients()), 16, 1e-5);
}

TEST_F(Layer, RunningStatisticsRefuseAMinibatchOfAnotherSize) {
  const nn::BatchNorm1d norm(model, "norm", 1);
  Dim shape({1}, 2);
  const Expression y = norm(random_normal(g, &shape));
  shape.bd = 4;
  EXPECT_ERROR(g.forward(y), "BatchNorm", "build the graph again");
}

TEST_F(Layer, APopulationLeavesRunningStatisticsAlone) {
  const nn::BatchNorm1d norm(model, "norm", 1);
  AdamTrainer adam(model);
  ESTrainer trainer(adam, {.population = 8});
  trainer.minimize([&](ComputationGraph& cg) {
    return sum_batches(square(norm(input(cg, Dim({1}, 2), {1, 7})) - 3.F));
  });
  EXPECT_THAT(values(norm.bias), ElementsAre(testing::Ne(0)));
  EXPECT_THAT(values(norm.running_mean), ElementsAre(0));
  EXPECT_THAT(values(norm.running_var), ElementsAre(1));
}

TEST_F(Layer, AnExportSamplesEachEmbeddingOverItsOwnEntries) {
  if (default_device->type != DeviceType::CPU) GTEST_SKIP() << "a scan is exported from the CPU";
  const nn::Embedding words(model, "words", 2, 2);
  const nn::Embedding kinds(model, "kinds", 1, 2, ParameterInitConst(0));
  words.weight.initialize(0, {0, 0});
  words.weight.initialize(1, {127, 0.25F});  // Its scale is 1, so the quarter is lost.
  const Expression ids = index_input(g, std::vector<std::vector<unsigned>>{{0, 0}});
  const Expression kind = index_input(g, 0);
  const ScanResult read = scan(2, {kinds(g, kind)}, [&](const State& sum, ScanStep& step) {
    return State{sum[0] + words(g, step.input(ids))};
  });
  const test::ScratchFolder folder;
  const Function function({ids, kind}, read.last);
  EXPECT_EQ(export_c(function, folder.path("f.h"), "f", {WeightFormat::kInt8}).largest_error, 0.5F);
}

TEST_F(Layer, RefusesWhatDoesNotFit) {
  EXPECT_ERROR(nn::Conv2d(model, "conv", 3, 4, 1, {.groups = 2}), "conv", "2 groups");
  EXPECT_ERROR(nn::MultiheadAttention(model, "heads", 6, 4), "heads", "divisor");
  EXPECT_ERROR(nn::Linear(model, "fc", 3, 4)(ones(g, {5})), "Linear", "{4,3}", "{5}");
  EXPECT_ERROR(nn::Conv2d(model, "conv", 3, 4, 3)(ones(g, {2, 2, 3})), "Conv2d");
  EXPECT_ERROR(nn::BatchNorm1d(model, "norm", 3)(ones(g, {3})), "BatchNorm", "set_training");
  EXPECT_ERROR(nn::Embedding(model, "table", 3, 2)(g, {0, 3}), "Embedding", "3");
  EXPECT_ERROR(nn::unflatten(ones(g, {5}), {2, 3}), "unflatten", "{2,3}");
}

}  // namespace
}  // namespace dynet
