// Under a population, a scan and the step of a simulation are compiled for one member. Each must
// give what the population's ordinary ops give.

#include <gmock/gmock.h>

#include "dynet_lite/derivatives.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/engine/scan_op.h"
#include "dynet_lite/es.h"
#include "dynet_lite/graph/building.h"
#include "dynet_lite/training.h"
#include "ops/random_loop.h"
#include "support/test_gpus.h"

namespace dynet::test {
namespace {

using Numbers = std::vector<float>;

/// Each member's values of some expressions, after that many calls of forward.
template <class Build>
std::vector<Numbers> member_values_of(ParameterCollection& model, ESOptions options,
                                      const Build& build, int forwards = 1) {
  options.slice = options.population;
  options.seed = 5;
  std::vector<Numbers> all;
  ESTrainer(model, options)
      .simulate(
          [&](Rollout& rollout) {
            const Expressions ys = build(rollout.graph());
            for (int i = 0; i < forwards; ++i) rollout.forward(ys[0]);
            for (const Expression& y : ys) {
              const MemberValues values = rollout.values(y);
              all.emplace_back(values[0], values[rollout.size()]);
            }
          },
          Step::kAccumulate);
  return all;
}

void expect_members_alike(const Numbers& actual, const Numbers& wanted) {
  ASSERT_EQ(actual.size(), wanted.size());
  for (size_t i = 0; i < wanted.size(); ++i)
    ASSERT_THAT(actual[i],
                testing::NanSensitiveFloatNear(wanted[i], 3e-5F * (1 + std::abs(wanted[i]))));
}

/// Whether the latest scan of a graph has a trace for a member.
bool is_compiled(const ComputationGraph& cg) {
  const detail::Tape& tape = cg.workspace().tape;
  for (detail::NodeId node = tape.size(); node-- > 0;) {
    if (const auto* loop = dynamic_cast<const detail::ScanOp*>(&tape.op(node)))
      return loop->routine.member_trace != nullptr;
  }
  return false;
}

TEST(ScanMembers, EqualTheUnrolledLoop) {
  size_t compiled = 0;
  for (unsigned seed = 0; seed < (chosen_gpus().empty() ? 60 : 8); ++seed) {
    SCOPED_TRACE(seed);
    // The widest are too large to be compiled.
    RandomLoop loop(seed, seed % 8 == 7 ? 130 : 2 + seed % 5 * 4, seed % 4 == 0 ? 1 : 2);
    const ESOptions options{.population = chosen_gpus().empty() ? 2 + seed % 4 * 12 : 2,
                            .rank = seed % 2};
    const auto both = [&](ComputationGraph& cg) {
      Expressions ys;
      for (const auto way : {RandomLoop::Way::kUnrolled, RandomLoop::Way::kScan})
        ys.push_back(loop.loss(cg, way));
      compiled += is_compiled(cg) ? 1 : 0;
      const Expression w = parameter(cg, Parameter(loop.model.parameters_list()[0]));
      for (size_t i = 0; i < 2 && seed % 5 == 0; ++i) ys.push_back(grad(ys[i], w));
      return ys;
    };
    const std::vector<Numbers> values = member_values_of(loop.model, options, both);
    for (size_t i = 0; i < values.size(); i += 2) expect_members_alike(values[i + 1], values[i]);
  }
  EXPECT_GE(compiled, 3U);
}

TEST(ScanMembers, HaveTheSameBitsOnAnyNumberOfThreads) {
  if (!chosen_gpus().empty()) GTEST_SKIP() << "a GPU uses no threads";
  for (unsigned seed = 0; seed < 8; ++seed) {
    RandomLoop loop(seed, seed == 7 ? 130 : 9, 2);
    const auto gradient_on = [&](unsigned threads) {
      detail::set_thread_count(threads);
      loop.model.reset_gradient();
      ESTrainer es(loop.model, {.population = 150,
                                .shaping = raw_fitness,
                                .independent_noise = seed % 2 == 0,
                                .seed = 3});
      es.accumulate_gradient([&](auto& cg) { return loop.loss(cg, RandomLoop::Way::kScan); });
      return as_vector(loop.model.parameters_list()[0]->whole_gradient());
    };
    EXPECT_EQ(gradient_on(3), gradient_on(1)) << seed;
  }
  detail::set_thread_count(0);
}

TEST(ScanMembers, DrawTheBitsOfEachKindOfNoise) {
  ParameterCollection model;
  model.add_parameters({1});
  const auto samples = [](ComputationGraph& cg, NoiseSeed seed) {
    return concatenate({random_normal(cg, {70}, 1, 2, seed), random_uniform(cg, {3}, -1, 4, seed),
                        random_bernoulli(cg, {17}, 0.3F, 2, seed),
                        random_gumbel(cg, {5}, 1, 3, seed),
                        random_truncated_normal(cg, {33}, 1, 3, seed)});
  };
  const auto both = [&](ComputationGraph& cg) -> Expressions {
    const auto step = [&](const State&) { return State{samples(cg, NoiseSeed(9, 4))}; };
    const Expression last = scan(3, {zeros(cg, {128})}, step)[0];
    EXPECT_TRUE(is_compiled(cg));
    return {last, samples(cg, NoiseSeed(detail::keyed_word(9, 2), 4))};
  };
  const std::vector<Numbers> common = member_values_of(model, {.population = 2}, both);
  EXPECT_EQ(common[0], common[1]);

  const Numbers own =
      member_values_of(model, {.population = 2, .independent_noise = true}, both)[0];
  constexpr uint64_t kMemberStep = 0x9E3779B97F4A7C15;
  ComputationGraph cg;
  const Numbers second =
      as_vector(samples(cg, NoiseSeed(detail::keyed_word(9 + 2 * kMemberStep, 2), 4)).value());
  EXPECT_EQ(Numbers(own.begin() + 128, own.end()), second);
}

/// Rows of the op table, with the states of a scan for arguments.
struct CasesInALoop {
  void add(const OpCase& op) {
    ops.push_back(&op);
    arguments.emplace_back(op, batch_patterns(op).back(), model, ops.size());
  }

  /// The result of each in the loop, and then of each outside it.
  Expressions operator()(ComputationGraph& cg) const {
    State initial = {zeros(cg, {1})};
    for (const Arguments& own : arguments) {
      for (const Expression& x : own.in(cg)) initial.push_back(x);
    }
    const auto results_on = [&](const State& state) {
      Expressions ys;
      auto next = state.begin() + 1;
      for (const OpCase* op : ops) {
        const auto first = std::exchange(next, next + op->arguments.size());
        ys.push_back(op->build(cg, {first, next}, 4, 3));
      }
      return ys;
    };
    Expressions ys = scan(1, initial, [&](const State& state, ScanStep& step) {
                       for (const Expression& y : results_on(state)) step.output(y);
                       return state;
                     }).outputs;
    for (const Expression& y : results_on(initial)) ys.push_back(y);
    return ys;
  }

  ParameterCollection model;
  Parameter stand_in = model.add_parameters({1});
  std::vector<const OpCase*> ops;
  std::vector<Arguments> arguments;
};

// Many rows share a loop, since a GPU compiles each loop.
TEST(ScanMembers, RunEveryRowOfTheOpTable) {
  const std::vector<OpCase> table = op_cases(4, 3);
  std::vector<CasesInALoop> loops(1);
  size_t compiled = 0;
  for (const OpCase& op : table) {
    if (op.noise != nullptr) continue;
    CasesInALoop alone;
    alone.add(op);
    bool compiles = false;
    member_values_of(alone.model, {.population = 2}, [&](ComputationGraph& cg) {
      const Expression nothing = zeros(cg, {1});
      alone(cg);
      compiles = is_compiled(cg) && op.text.find("gamma") == std::string::npos &&
                 op.text.find("poisson") == std::string::npos;
      return Expressions{nothing};
    });
    compiled += compiles ? 1 : 0;
    if (compiles && loops.back().ops.size() == 16) loops.emplace_back();
    compiles ? loops.back().add(op) : static_cast<void>(loops.insert(loops.begin(), alone));
  }
  EXPECT_GE(compiled, table.size() * 3 / 4);
  for (CasesInALoop& loop : loops) {
    const std::vector<Numbers> values =
        member_values_of(loop.model, {.population = 2, .sigma = 1e-3F}, loop);
    for (size_t i = 0; i < loop.ops.size(); ++i) {
      SCOPED_TRACE(loop.ops[i]->text);
      expect_members_alike(values[i], values[loop.ops.size() + i]);
    }
  }
}

TEST(CompiledStep, GivesWhatTheFirstForwardDidForEveryRowOfTheOpTable) {
  if (!chosen_gpus().empty()) GTEST_SKIP() << "it is for the CPU";
  for (const OpCase& op : op_cases(5, 4)) {
    for (const unsigned pattern : batch_patterns(op)) {
      SCOPED_TRACE(testing::Message() << op.text << ", minibatches " << pattern);
      ParameterCollection model;
      model.add_parameters({1});
      const Arguments arguments(op, pattern, model, 1);
      const auto build = [&](ComputationGraph& cg) {
        return Expressions{op.build(cg, arguments.in(cg), 5, 4)};
      };
      const ESOptions options{.population = 18, .sigma = 1e-3F};
      expect_members_alike(member_values_of(model, options, build, 3)[0],
                           member_values_of(model, options, build, 1)[0]);
    }
  }
}

TEST(CompiledStep, ReadsViewsAndFollowsAFrozenParameter) {
  ParameterCollection model;
  const Parameter w = model.add_parameters({1, 1}, ParameterInitConst(2));
  Parameter frozen = model.add_parameters({1});
  frozen.set_updated(false);
  ESTrainer es(model, {.population = 4, .sigma = 1e-5F});
  const auto play = [&](Rollout& rollout) {
    const MemberInput seen = rollout.input({1});
    const Expression hidden = parameter(rollout.graph(), w) * reshape(seen.expression, {1, 1});
    const Expression action = hidden + parameter(rollout.graph(), frozen);
    for (int step = 0; step < 5; ++step) {
      seen[3][0] = step;
      frozen.set_value({10.F * step});
      EXPECT_NEAR(rollout.forward(action)[3][0], 12 * step, 1e-3);
      EXPECT_NEAR(rollout.values(hidden)[3][0], 2 * step, 1e-3);
    }
  };
  EXPECT_EQ(es.simulate(play, Step::kAccumulate).failed, 0U);
}

TEST(ScanTables, EvolveOnlyInTheRowsThatAreNotConstants) {
  ParameterCollection model;
  const LookupParameter table = model.add_lookup_parameters(3, {1}, ParameterInitConst(1));
  SimpleSGDTrainer sgd(model);
  ESTrainer(sgd, {.population = 8}).minimize([&](ComputationGraph& cg) {
    return scan(2, {zeros(cg, {1})}, [&](const State& state) -> State {
      return {state[0] + lookup(cg, table, 0) + const_lookup(cg, table, 2)};
    })[0];
  });
  EXPECT_THAT(as_vector(table.get_storage().all_values),
              testing::ElementsAre(testing::Lt(1), 1, 1));
}

}  // namespace
}  // namespace dynet::test
