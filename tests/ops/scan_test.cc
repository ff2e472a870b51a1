// A scan must give what its unrolled loop gives.

#include "dynet_lite/scan.h"

#include <cmath>
#include <set>

#include <gmock/gmock.h>

#include "dynet_lite/derivatives.h"
#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/function.h"
#include "dynet_lite/nn.h"
#include "dynet_lite/training.h"
#include "ops/own_nodes.h"
#include "ops/random_loop.h"
#include "support/errors.h"
#include "support/idle_trainer.h"

namespace dynet::test {
namespace {

using testing::ElementsAre;
using Way = RandomLoop::Way;

/// A loss, and then the gradient of each parameter.
std::vector<float> take_gradient(float loss, ParameterCollection& model) {
  std::vector<float> numbers = {loss};
  for (const auto& storage : model.get_parameter_storages_base()) {
    for (const float x : as_vector(storage->whole_gradient())) numbers.push_back(x);
  }
  model.reset_gradient();
  return numbers;
}

template <class Build>
std::vector<float> by_backward(ParameterCollection& model, const Build& build) {
  ComputationGraph cg;
  const Expression loss = build(cg);
  const float value = as_scalar(cg.forward(loss));
  cg.backward(loss);
  return take_gradient(value, model);
}

void expect_alike(const std::vector<float>& actual, const std::vector<float>& wanted) {
  float largest = 1;
  for (const float x : wanted) largest = std::max(largest, std::abs(x));
  EXPECT_THAT(actual, testing::Pointwise(testing::FloatNear(2e-5F * largest), wanted));
}

/// A node for each parameter of a model.
std::vector<Expression> all_parameters(ComputationGraph& cg, const ParameterCollection& model) {
  std::vector<Expression> nodes;
  for (const auto& storage : model.parameters_list())
    nodes.push_back(parameter(cg, Parameter(storage)));
  for (const auto& storage : model.lookup_parameters_list())
    nodes.push_back(parameter(cg, LookupParameter(storage)));
  return nodes;
}

TEST(Scan, EqualsTheUnrolledLoopInValueAndGradient) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomLoop loop(seed, 2 + seed % 7 * 3, seed % 4 == 0 ? 1 : 3);
    const auto wanted =
        by_backward(loop.model, [&](auto& cg) { return loop.loss(cg, Way::kUnrolled); });
    // The later graphs are replayed.
    for (int graph = 0; graph < (seed % 10 == 0 ? 5 : 1); ++graph)
      expect_alike(by_backward(loop.model, [&](auto& cg) { return loop.loss(cg, Way::kScan); }),
                   wanted);

    ComputationGraph cg;
    IdleTrainer trainer(loop.model);
    dynet::Function step({}, {loop.loss(cg, Way::kScan)}, trainer);
    cg.clear();
    for (int call = 0; call < 2; ++call) {
      float value = 0;
      step.run({}, {&value});
      expect_alike(take_gradient(value, loop.model), wanted);
    }
  }
}

TEST(Scan, HasTheUnrolledLoopsDerivativesOfEachOrder) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    RandomLoop loop(seed, 3, seed % 2 == 0 ? 1 : 2);
    for (const int order : {1, 2}) {
      const auto curvature = [&](Way way) {
        return by_backward(loop.model, [&](ComputationGraph& cg) {
          const std::vector<Expression> parameters = all_parameters(cg, loop.model);
          Expression loss = loop.loss(cg, way);
          for (int i = 0; i < order; ++i) {
            std::vector<Expression> terms = grad(loss, parameters);
            for (Expression& term : terms) term = sum_elems(sin(term));
            loss = sum(terms) / 4;
          }
          return loss;
        });
      };
      expect_alike(curvature(Way::kScan), curvature(Way::kUnrolled));
    }
  }
}

TEST(Scan, NestsAndRunsAUsersNode) {
  ComputationGraph cg;
  const Expression x = input(cg, 1.01F);
  const State last = scan(3, {input(cg, 1.F)}, [&](const State& outer) {
    return scan(4, outer, [&](const State& inner) -> State {
      return {Expression(&cg, cg.add_function<ScaledProduct>({inner[0].i, x.i}, 1.F))};
    });
  });
  EXPECT_NEAR(as_scalar(last[0].value()), std::pow(1.01, 12), 1e-5);
  cg.backward(last[0], true);
  EXPECT_NEAR(as_scalar(x.gradient()), 12 * std::pow(1.01, 11), 1e-4);
  EXPECT_NEAR(as_scalar(grad(last[0], x).value()), 12 * std::pow(1.01, 11), 1e-4);
}

TEST(Scan, RefusesTheDerivativeOfAUsersNodeThatDoesNotRepeatItself) {
  ParameterCollection model;
  const Parameter w = model.add_parameters({1}, ParameterInitConst(3));
  SimpleSGDTrainer trainer(model, 0);
  ComputationGraph cg;
  float level = 1;
  float rise = 0;
  const Expression x = input(cg, 2.F);
  const Expression weight = parameter(cg, w);
  const Expression loss = scan(2, {x}, [&](const State& state) -> State {
    return {state[0] * weight * asking(nobackprop(state[0]), [&] { return level += rise; })};
  })[0];
  dynet::Function step({x}, {loss}, trainer);
  float y = 0;
  const auto run_step = [&] { step.run({std::vector{2.F}}, {&y}); };
  run_step();
  EXPECT_EQ(y, 18);

  rise = 1;
  EXPECT_ERROR(run_step(), "scan", "another result");
  cg.forward(loss);
  EXPECT_ERROR(cg.backward(loss), "scan", "another result");
  EXPECT_ERROR(grad(loss, weight).value(), "scan", "another result");
  rise = 0;
  const float product = as_scalar(cg.forward(loss));
  EXPECT_FLOAT_EQ(as_scalar(grad(loss, weight).value()), 2 * product / 3);
}

TEST(Scan, GivesNoGradientToWeightsUnderNobackprop) {
  ParameterCollection model;
  const Parameter start = model.add_parameters({1}), target = model.add_parameters({1});
  ComputationGraph cg;
  const auto step = [&](const State& state) -> State {
    return {state[0] + nobackprop(parameter(cg, target) * state[0])};
  };
  cg.backward(scan(2, {parameter(cg, start)}, step)[0]);
  cg.backward(scan(2, {parameter(cg, start)}, [&](const State& x) { return scan(2, x, step); })[0]);
  EXPECT_EQ(as_scalar(*start.gradients()), 2);
  EXPECT_FALSE(target.get_storage().has_grad());
}

TEST(Scan, DrawsFreshNoiseAtEachStepAndEachForward) {
  ComputationGraph cg;
  const auto inner = [&](const State& state, ScanStep& step) {
    step.output(random_uniform(cg, {1}, 0, 1));
    return state;
  };
  const Expression draws = scan(5, {zeros(cg, {1})}, [&](const State& state, ScanStep& step) {
                             step.output(scan(5, state, inner).outputs[0]);
                             return state;
                           }).outputs[0];
  EXPECT_EQ(draws.dim(), Dim({1, 5, 5}));
  const NoiseState start = noise_state();
  const std::vector<float> first = as_vector(cg.forward(draws));
  std::set<float> distinct(first.begin(), first.end());
  for (const float x : as_vector(cg.forward(draws))) distinct.insert(x);
  EXPECT_EQ(distinct.size(), 50U);
  set_noise_state(start);
  EXPECT_EQ(as_vector(cg.forward(draws)), first);
}

TEST(Scan, EndsWhenEveryEpisodeHas) {
  ComputationGraph cg;
  const Expression goal = input(cg, Dim({1}, 2), {2, 5});
  // It would not finish if it ran all its steps.
  const ScanResult result =
      scan(2'000'000'000, {zeros(cg, {1})}, [&](const State& count, ScanStep& step) {
        step.stop_if(count[0] + 1.F >= goal);
        return State{count[0] + 1.F};
      });
  EXPECT_THAT(as_vector(result.last[0].value()), ElementsAre(2, 5));
}

TEST(Scan, ReadsLabelsStepByStepAndKeepsWhatDoesNotChange) {
  ComputationGraph cg;
  cg.set_immediate_compute(true);
  const Expression labels =
      index_input(cg, std::vector<std::vector<unsigned>>{{2, 0, 1}, {1, 1, 0}});
  Expression scores;
  Expression picked;
  const ScanResult result = scan(3, {zeros(cg, {1})}, [&](const State& sum, ScanStep& step) {
    scores = input(cg, {3}, {10, 20, 30});
    step.output(picked = pick(scores, step.input(labels)));
    return State{sum[0] + picked};
  });
  EXPECT_THAT(as_vector(result.outputs[0].value()), ElementsAre(30, 10, 20, 20, 20, 10));
  EXPECT_THAT(as_vector(result.last[0].value()), ElementsAre(60, 50));
  EXPECT_EQ(as_scalar(sum_elems(scores).value()), 60);
  EXPECT_ERROR(picked.value(), "stale", "scan's body");
}

TEST(Scan, RefusesWhatCannotRepeatAndLeavesNoNode) {
  ParameterCollection model;
  const nn::BatchNorm1d norm(model, "norm", 2);
  ComputationGraph cg;
  const Expression x = ones(cg, Dim({2}, 3));
  const auto with = [&](const auto& body) { scan(3, {x}, body); };
  EXPECT_ERROR(with([](const State&) { return State{}; }), "scan: ", "returns 0 expressions");
  EXPECT_ERROR(with([](const State& s) { return State{sum_elems(s[0])}; }),
               "scan: ", "keep its shape");
  EXPECT_ERROR(with([&](const State&) { return State{ones(cg, Dim({2}, 2))}; }), "keep its shape");
  EXPECT_ERROR(with([](const State& s) { return State{argmax_index(s[0])}; }), "holds indices");
  EXPECT_ERROR(with([](const State& s) { return State{s[0] * s[0]}; }), "operator*",
               "cannot multiply");
  EXPECT_ERROR(with([](const State& s) { return s[0].value(), s; }), "scan: ", "being built");
  EXPECT_ERROR(with([&](const State& s) { return State{norm(s[0])}; }), "BatchNorm",
               "set_training");
  EXPECT_ERROR(with([&](const State&, ScanStep& step) { return State{step.input(x)}; }),
               "an axis of 3");
  EXPECT_ERROR(with([](const State& s, ScanStep& step) { return step.stop_if(s[0]), s; }),
               "not a scalar");
  EXPECT_ERROR(scan(3, {}, [](const State& s) { return s; }), "no state");
  EXPECT_EQ(sum_elems(x).i, x.i + 1);
  EXPECT_EQ(scan(0, {x}, [](const State& s) { return s; })[0].i, x.i);
  EXPECT_ERROR(with([&](const State& s) { return cg.clear(), s; }), "cleared");
}

TEST(Scan, AStateOutsideTheBodysDomainDoesNoHarmOnceItHasStopped) {
  ParameterCollection model;
  const Parameter w = model.add_parameters({1, 1}, ParameterInitConst(2));
  ComputationGraph cg;
  const State start = {input(cg, Dim({1}, 2), {1.5F, 3.5F}), zeros(cg, {1})};
  const auto count_down = [&](const State& state, ScanStep& step) -> State {
    step.stop_if(state[0] < 1.F);
    return {state[0] - 1, state[1] + parameter(cg, w) * log(state[0])};
  };
  const State last = scan(6, start, count_down).last;
  EXPECT_THAT(as_vector(last[0].value()), ElementsAre(-0.5F, -0.5F));
  const Expression loss = sum_batches(last[1]);
  const float slope = std::log(1.5 * 0.5) + std::log(3.5 * 2.5 * 1.5 * 0.5);
  cg.backward(loss);
  expect_alike(as_vector(*w.gradients()), {slope});
  expect_alike(as_vector(grad(loss, parameter(cg, w)).value()), {slope});
}

}  // namespace
}  // namespace dynet::test
