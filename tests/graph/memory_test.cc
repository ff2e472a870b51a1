#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <set>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/engine/workspace.h"
#include "dynet_lite/es.h"
#include "dynet_lite/expr.h"
#include "dynet_lite/params/collection.h"
#include "dynet_lite/params/init.h"
#include "dynet_lite/scan.h"
#include "ops/own_nodes.h"
#include "support/errors.h"

namespace dynet {
namespace {

using test::asking;
using testing::Each;
using testing::ElementsAre;

TEST(HeldTensors, SurviveForwardPassesToOtherNodes) {
  ComputationGraph cg;
  const Expression scores = input(cg, {2}, {3.F, 4.F}) * 2;
  const Tensor copied = cg.forward(scores);
  const Expression loss = sum_elems(square(scores + 1));
  const Tensor& referenced = cg.forward(loss);
  for (int pass = 0; pass < 3; ++pass) cg.forward(concatenate({scores, -loss, ones(cg, {9})}));
  EXPECT_THAT(as_vector(copied), ElementsAre(6, 8));
  EXPECT_EQ(as_scalar(referenced), 130);
}

TEST(HeldTensors, FollowEachForwardPassEvenIfFused) {
  ComputationGraph cg;
  float x = 1;
  const Expression inner = input(cg, &x) * 2;
  const Expression outer = inner + 1;
  const Tensor first = cg.forward(outer);
  const Tensor held = inner.value();  // NOLINT(performance-*): a copy must follow too
  for (const float now : {2.F, 3.F, 4.F}) {
    x = now;
    EXPECT_EQ(cg.forward(outer).v, first.v);
    EXPECT_EQ(as_scalar(first), 2 * now + 1);
    EXPECT_EQ(as_scalar(held), 2 * now);
  }
}

TEST(HeldTensors, GrowWithABoundMinibatchAndLeaveWeightsInPlace) {
  ParameterCollection model;
  const LookupParameter table =
      model.add_lookup_parameters(3, {1}, ParameterInitFromVector({5, 6, 7}));
  ComputationGraph cg;
  const Expression whole = parameter(cg, table);
  std::vector<unsigned> rows{0};
  const Expression picked = lookup(cg, table, &rows);
  const Expression total = sum_batches(picked);
  cg.forward(total);
  EXPECT_THAT(as_vector(picked.value()), ElementsAre(5));
  rows.assign(40, 2);
  EXPECT_EQ(as_scalar(cg.forward(total)), 280);
  EXPECT_EQ(as_vector(picked.value()), std::vector<float>(40, 7));
  EXPECT_EQ(whole.value().v, table.get_storage().whole_values().v);
}

/// The number of 1 MB pages on which the trials of a search have their values.
size_t pages_of_trials(bool reads_fused_state) {
  constexpr unsigned kTrial = 1U << 16;
  ComputationGraph cg;
  Expression state = input(cg, 0.F);
  std::set<uintptr_t> pages;
  for (int step = 1; step <= 200; ++step) {
    const Expression inner = state + 2;
    state = inner - 1;
    if (reads_fused_state) state.value();
    cg.checkpoint();
    const Expression large = ones(cg, {kTrial});
    const Tensor& trial = (large + (reads_fused_state ? inner : state + 1)).value();
    EXPECT_EQ(as_vector(trial).back(), step + 2);
    pages.insert(reinterpret_cast<uintptr_t>(trial.v) >> 20);
    cg.revert();
  }
  EXPECT_EQ(as_scalar(state.value()), 200);
  return pages.size();
}

TEST(Revert, TakesBackTheMemoryOfEachTrialOfASearch) {
  EXPECT_LE(pages_of_trials(false), 8U);
  EXPECT_LE(pages_of_trials(true), 8U);
}

TEST(Revert, TakesBackTheOpsOfEverChangingSettings) {
  ComputationGraph cg;
  std::vector<unsigned> rows{0};
  const Expression x = sum_batches(pick(input(cg, {2}, {1.F, 2.F}), &rows));
  const Expression positions = cumsum(ones(cg, {15000}), 0) - 1;
  const Dim& held = x.dim();
  for (int step = 0; step < 15000; ++step) {
    cg.checkpoint();
    rows.assign(1 + step / 1000, 1);
    const Expression slice = pick_range(positions, step, step + 1);
    ASSERT_EQ(as_scalar(cg.forward(square(x) + slice)), 4.F * rows.size() * rows.size() + step);
    cg.revert();
  }
  EXPECT_LT(cg.workspace().tape.table.size(), 15000U);
  EXPECT_EQ(held, Dim({1}));
}

TEST(MemoryPolicy, KeepsWhatGraphsGoOnNeeding) {
  constexpr size_t kHuge = size_t{1} << 30;
  detail::MemoryPolicy policy;
  const auto releases = [&](int graphs, size_t needed) {
    int count = 0;
    while (graphs-- > 0) {
      if (!policy.should_release(needed)) continue;
      policy.note_released();
      ++count;
    }
    return count;
  };
  EXPECT_EQ(releases(100, 1 << 20), 0);
  EXPECT_EQ(releases(1, kHuge), 1);
  for (int round = 0; round < 20; ++round) EXPECT_EQ(releases(1, kHuge) + releases(20, 100), 0);
  EXPECT_EQ(releases(100, 100), 1);
}

TEST(Batching, NeverCopiesALargeOperandForEachTaskThatPicksFromIt) {
  ComputationGraph cg;
  const Expression large = ones(cg, {100000});
  std::vector<Expression> terms(50);
  for (Expression& term : terms) {
    const Expression small = ones(cg, {4});
    term = small + pick_range(large, 8, 12);
  }
  const Expression total = sum(terms);
  const detail::Plan& plan = cg.workspace().interpreter().plan_forward(total.i + 1);
  ASSERT_EQ(plan.steps.front().task_count, terms.size());
  EXPECT_TRUE(runs_apart(plan.batch(plan.steps.front())));
  EXPECT_THAT(as_vector(total.value()), Each(100));
}

/// x + 9, by two loops that have one routine and differ in what they add.
Expression plus_nine(Expression x) {
  for (const float amount : {1.F, 2.F}) {
    const Expression added = constant(*x.pg, {1}, amount);
    x = scan(3, {x}, [&](const State& state) -> State { return {state[0] + added}; })[0];
  }
  return x;
}

TEST(FreedLoops, AreComputedAgainOneFromAnother) {
  ComputationGraph cg(true);
  const Expression sum = plus_nine(ones(cg, {100000}));
  const Expression largest = max_dim(sum);
  for (int pass = 0; pass < 5; ++pass) EXPECT_EQ(as_scalar(cg.forward(largest)), 10);
  EXPECT_EQ(as_vector(sum.value()).back(), 10);
}

/// Runs play(rollout, w) on each slice of a population whose one weight, w, is close to 1.
void simulate(unsigned population, const std::function<void(Rollout&, const Expression&)>& play) {
  ParameterCollection model;
  const Parameter w = model.add_parameters({1}, ParameterInitConst(1));
  ESTrainer(model, {.population = population, .sigma = 1e-5F, .slice = 2})
      .simulate([&](Rollout& rollout) { play(rollout, parameter(rollout.graph(), w)); },
                Step::kAccumulate);
}

TEST(LoopsUnderACompiledStep, AreComputedOneFromAnother) {
  simulate(2, [](Rollout& rollout, const Expression& w) {
    const Expression y = 2 * plus_nine(w);
    for (int step = 0; step < 4; ++step) EXPECT_NEAR(rollout.forward(y)[1][0], 20, 1e-3) << step;
  });
}

TEST(FreedLoops, AreNotThoseWithAUsersNode) {
  ComputationGraph cg(true);
  float calls = 0;
  const Expression last = scan(2, {ones(cg, {200000})}, [&](const State& state) -> State {
    return {asking(state[0], [&] { return ++calls; })};
  })[0];
  const Expression largest = max_dim(last);
  for (int pass = 0; pass < 5; ++pass) cg.forward(largest);
  EXPECT_EQ(as_vector(last.value()).back(), 10);
}

TEST(SimulatedSteps, MayLieOnALongChainOfNodes) {
  simulate(2, [](Rollout& rollout, const Expression& w) {
    Expression y = w;
    for (int i = 0; i < 50000; ++i) y = -y;
    y = 2 * plus_nine(y);
    for (int step = 0; step < 3; ++step) EXPECT_NEAR(rollout.forward(y)[1][0], 20, 1e-3);
  });
}

TEST(SimulatedSteps, RunAUsersNodeThatTheOutputDoesNotRead) {
  simulate(2, [](Rollout& rollout, const Expression& w) {
    float calls = 0;
    asking(w, [&] { return ++calls; });
    const Expression y = tanh(w);
    for (int step = 0; step < 5; ++step) rollout.forward(y);
    EXPECT_EQ(calls, 10);
  });
}

TEST(SimulatedSteps, TakeTurnsInAUsersNodeThatIsTheSameForAllMembers) {
  std::atomic<int> inside = 0;
  const auto count_inside = [&] {
    ++inside;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return static_cast<float>(inside--);
  };
  detail::set_thread_count(3);
  simulate(32, [&](Rollout& rollout, const Expression& /*w*/) {
    EXPECT_EQ(rollout.forward(asking(ones(rollout.graph(), {1}), count_inside))[0][0], 1);
  });
  detail::set_thread_count(0);
}

TEST(ImmediateCompute, LeavesNoNodeBehindThatThrew) {
  ComputationGraph cg;
  cg.set_immediate_compute(true);
  cg.set_check_validity(true);
  const Expression x = input(cg, {2}, {-1.F, 4.F});
  const unsigned out_of_range = 2;
  EXPECT_ERROR(pick(x, &out_of_range), "out of range");
  EXPECT_ERROR(sqrt(x), "NaN");
  EXPECT_THAT(as_vector(cg.forward(x * 2)), ElementsAre(-2, 8));
}

}  // namespace
}  // namespace dynet
