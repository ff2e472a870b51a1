#include <sstream>
#include <vector>

#include <gmock/gmock.h>

#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/engine/profile.h"
#include "dynet_lite/engine/workspace.h"
#include "dynet_lite/expr.h"
#include "dynet_lite/params/collection.h"
#include "dynet_lite/params/init.h"
#include "dynet_lite/train/trainers.h"
#include "graph/random_graph.h"

namespace dynet {
namespace {

using namespace random_graphs;

TEST(Scheduler, ChangesNoValueGradientOrNoiseOfRandomGraphs) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    Net net(seed % 3 == 0 ? 19 : 4);
    const unsigned batch = 1 + seed % 5 / 2;
    const Outcome wanted = run(net, {seed, batch, 80, false});
    // The second run finds the plan of the first.
    for (const bool midway : {false, false, true}) {
      ASSERT_NO_FATAL_FAILURE(expect_close(run(net, {seed, batch, 80, true, midway}), wanted));
    }
  }
}

// The pieces have the same ops, and differ in which of the earlier nodes they read twice.
TEST(Scheduler, ReusesAPiecesPlanOnlyForTheSameWiring) {
  std::mt19937 engine(4);
  ComputationGraph cg;
  std::vector<Expression> states = {input(cg, 1.F), input(cg, 2.F), input(cg, 3.F)};
  std::vector<float> wanted = {1, 2, 3};
  for (int step = 0; step < 200; ++step) {
    const auto earlier = [&] { return states.size() - 1 - engine() % 3; };
    const size_t a = earlier(), b = earlier(), c = earlier();
    const Expression mixed = (states[a] * 3.F - states[b]) * 0.25F + states[c] * 0.5F;
    states.push_back(-abs(mixed) + 1.F);
    wanted.push_back(1 - std::abs((wanted[a] * 3 - wanted[b]) * 0.25F + wanted[c] * 0.5F));
    ASSERT_EQ(as_scalar(states.back().value()), wanted.back()) << step;
  }
}

TEST(Scheduler, GivesTheSameBitsOnAnyNumberOfThreads) {
  Net net(67);
  for (unsigned seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    const unsigned batch = seed % 2 == 0 ? 260 : 25;
    detail::set_thread_count(1);
    const Outcome wanted = run(net, {seed, batch, 24, true});
    expect_close(wanted, run(net, {seed, batch, 24, false}));
    for (const unsigned threads : {2, 5}) {
      detail::set_thread_count(threads);
      EXPECT_TRUE(run(net, {seed, batch, 24, true}).numbers == wanted.numbers) << threads;
    }
  }
  detail::set_thread_count(0);
}

TEST(Scheduler, ChangesNothingWhenBackwardFollowsRunsThatReusedMemory) {
  Net net(67);
  for (unsigned seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    const Outcome wanted = run(net, {seed, 130, 40, false, false, 2});
    expect_close(run(net, {seed, 130, 40, true, false, 5}), wanted);
  }
}

/// The table that profiling gives for some work.
template <class Work>
std::string profile_of(ComputationGraph& cg, const Work& work) {
  cg.workspace().settings.profiled = true;
  work();
  cg.workspace().settings.profiled = false;
  std::ostringstream table;
  detail::print_profile(table);
  return table.str();
}

TEST(Scheduler, FreesValuesThatNoUpdateCanChangeOnceBackwardStaysAway) {
  Net net(64);
  SimpleSGDTrainer trainer(net.model);
  ComputationGraph cg(true);
  std::vector<Expression> nodes{random_normal(cg, Dim({64}, 200), 0, 1, NoiseSeed(1))};
  for (int layer = 0; layer < 12; ++layer) {
    nodes.push_back(parameter(cg, net.weights[layer % 2]) * nodes.back());
    nodes.push_back(softmax(nodes.back()));
  }
  const Expression loss = sum_batches(pick(nodes.back(), 0U));
  cg.backward(loss);
  const auto read_all = [&] {
    std::vector<Floats> values;
    values.reserve(nodes.size());
    for (const Expression& node : nodes) {
      const float* value = cg.workspace().interpreter().evaluator().value(node.i);
      values.push_back(as_vector({node.dim(), const_cast<float*>(value), node.device(), {}}));
    }
    return values;
  };
  std::vector<Floats> wanted;
  EXPECT_THAT(profile_of(cg, [&] { wanted = read_all(); }),
              testing::Not(testing::HasSubstr("softmax")));

  for (int pass = 0; pass < 4; ++pass) cg.forward(loss);
  trainer.update();
  const std::string repeated = profile_of(cg, [&] { EXPECT_TRUE(read_all() == wanted); });
  EXPECT_THAT(repeated, testing::ContainsRegex(" 12 +1.0  softmax"));
  EXPECT_THAT(repeated, testing::Not(testing::HasSubstr("operator*")));
}

TEST(Scheduler, RunsActivationAndNoiseInAProductsEpilogueWithTheSameBits) {
  for (const unsigned rows : {67, 600}) {
    Net net(rows);
    const auto layer = [&](bool scheduled) {
      set_noise_thread(0);
      ComputationGraph cg(scheduled);
      const Expression x = random_normal(cg, Dim({rows}, 401));
      const Expression sum =
          affine_transform({parameter(cg, net.biases[0]), parameter(cg, net.weights[0]), x});
      const Expression y = cmult(dropout(tanh(sum), 0.25F), sum) + x;
      const std::vector<detail::Plan::Step>& steps =
          cg.workspace().interpreter().plan_forward(y.i + 1).steps;
      EXPECT_EQ(steps[1].has_epilogue, scheduled);
      return std::vector<Floats>{as_vector(y.value()), as_vector(sum.value())};
    };
    const std::vector<Floats> wanted = layer(false);
    for (const unsigned threads : {1, 3}) {
      detail::set_thread_count(threads);
      EXPECT_TRUE(layer(true) == wanted) << rows << ' ' << threads;
    }
  }
  detail::set_thread_count(0);
}

/// The ops of a graph's plan, and how many nodes each step takes.
std::vector<std::pair<const detail::Op*, uint32_t>> steps_of(const detail::Plan& plan) {
  std::vector<std::pair<const detail::Op*, uint32_t>> steps;
  steps.reserve(plan.steps.size());
  for (const detail::Plan::Step& step : plan.steps) steps.emplace_back(step.op, step.task_count);
  return steps;
}

TEST(Scheduler, RunsLossesWithTheirOwnRewardsAsOneBatchAndReusesThePlan) {
  constexpr unsigned kLosses = 32;
  ParameterCollection model;
  const Parameter w = model.add_parameters({1}, ParameterInitConst(3));
  const detail::Plan* first_plan = nullptr;
  size_t first_ops = 0;
  for (unsigned step = 0; step < 6; ++step) {
    ComputationGraph cg(true);
    std::vector<Expression> losses;
    float rewards = 0;
    for (unsigned i = 0; i < kLosses; ++i) {
      const auto reward = static_cast<float>(step * kLosses + i);
      losses.push_back(square(parameter(cg, w) * input(cg, 1.F)) * reward);
      rewards += reward;
    }
    const Expression total = sum(losses);
    const detail::Plan& plan = cg.workspace().interpreter().plan_forward(total.i + 1);
    // The products, the fused losses and their sum.
    EXPECT_THAT(steps_of(plan), testing::ElementsAre(testing::Pair(testing::_, kLosses),
                                                     testing::Pair(testing::_, kLosses),
                                                     testing::Pair(testing::_, 1)));
    if (step == 0) {
      first_plan = &plan;
      first_ops = cg.workspace().tape.table.size();
    }
    // A new plan would take the next of the cache's places.
    EXPECT_EQ(&plan, first_plan);
    EXPECT_EQ(cg.workspace().tape.table.size(), first_ops);
    model.reset_gradient();
    EXPECT_EQ(as_scalar(cg.forward(total)), 9 * rewards);
    cg.backward(total);
    EXPECT_EQ(as_scalar(w.get_storage().g), 6 * rewards);
  }
}

TEST(Scheduler, BatchesNodesThatDifferInTheirConstantsOrTheirNoise) {
  const auto run = [](bool scheduled, unsigned rows) {
    ComputationGraph cg(scheduled);
    const Expression x = random_normal(cg, Dim({rows}, 2), 0, 1, NoiseSeed(1));
    std::vector<Expression> terms;
    for (unsigned i = 1; i <= 5; ++i) {
      const float c = 0.125F * static_cast<float>(i);
      const Expression noisy = dropout(noise(x, c, NoiseSeed(2, i)), c, NoiseSeed(3, i));
      terms.push_back(elu(c - noisy / c, c) * c + constant(cg, {1}, c));
    }
    const Expression all = concatenate(terms);
    const Expression loss = sum_elems(all);
    const size_t steps = cg.workspace().interpreter().plan_forward(loss.i + 1).steps.size();
    EXPECT_EQ(steps == 4, scheduled) << steps;
    cg.backward(loss, true);
    return std::pair(as_vector(all.value()), as_vector(x.gradient()));
  };
  for (const unsigned rows : {1, 7, 700}) {
    const auto [values, gradient] = run(true, rows);
    const auto [wanted_values, wanted_gradient] = run(false, rows);
    EXPECT_EQ(values, wanted_values);
    EXPECT_THAT(gradient, testing::Pointwise(testing::FloatNear(1e-5F), wanted_gradient));
  }
}

TEST(Scheduler, BatchesAChainsProjectionsLossesAndWeightGradients) {
  ParameterCollection model;
  const Parameter from_input = model.add_parameters({6, 3});
  const Parameter from_state = model.add_parameters({6, 6});
  const Parameter bias = model.add_parameters({6});
  ComputationGraph cg(true);
  Expression h = zeros(cg, {6});
  std::vector<Expression> losses;
  for (unsigned t = 0; t < 10; ++t) {
    h = tanh(affine_transform({parameter(cg, bias), parameter(cg, from_state), h * 0.5F,
                               parameter(cg, from_input), ones(cg, {3})}));
    losses.push_back(pickneglogsoftmax(h, t % 6));
  }
  const std::string table = profile_of(cg, [&] { cg.backward(sum(losses)); });
  // Batches, their mean size, and the op.
  EXPECT_THAT(table, testing::ContainsRegex(" 1 +10.0  affine_transform .6,3. to .6.\n"));
  EXPECT_THAT(table, testing::ContainsRegex(" 10 +1.0  affine_transform .6,6. to .6.\n"));
  EXPECT_THAT(table,
              testing::ContainsRegex(" 1 +10.0  affine_transform .6,6. to .6., weight gradient"));
  EXPECT_THAT(table, testing::ContainsRegex(" 1 +10.0  pickneglogsoftmax .6. to .1.\n"));
}

}  // namespace
}  // namespace dynet
