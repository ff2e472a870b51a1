#include <algorithm>
#include <cmath>
#include <random>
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

namespace dynet {
namespace {

using Floats = std::vector<float>;

struct Net {
  explicit Net(unsigned rows) : size(rows), table(model.add_lookup_parameters(5, {rows})) {
    for (int i = 0; i < 2; ++i) {
      weights.push_back(model.add_parameters({rows, rows}));
      biases.push_back(model.add_parameters({rows}));
    }
  }

  unsigned size;
  ParameterCollection model;
  LookupParameter table;
  std::vector<Parameter> weights, biases;
};

/// Builds a graph of vectors of one size, each from a few of those before it.
class RandomGraph {
 public:
  RandomGraph(ComputationGraph& cg, const Net& net, unsigned batch, unsigned seed)
      : cg_(cg), net_(net), batch_(batch), engine_(seed) {
    vectors_.push_back(parameter(cg, net.biases[0]));
  }

  /// Few kinds of op make large batches; many make long fused chains.
  Expression grow(unsigned count, bool computes_midway) {
    std::vector<unsigned> kinds(2 + below(12));
    for (unsigned& kind : kinds) kind = below(kKinds);
    std::vector<Expression> losses;
    for (unsigned i = 0; i < count; ++i) {
      vectors_.push_back(i % 8 == 0 ? leaf() : combine(kinds[below(kinds.size())]));
      if (below(16) == 0 && computes_midway) cg_.incremental_forward(vectors_.back());
      if (below(5) == 0 || i + 1 == count)
        losses.push_back(pickneglogsoftmax(vectors_.back(), below(net_.size)));
    }
    return sum_batches(average(losses));
  }

  std::vector<Expression> noises;

 private:
  static constexpr unsigned kKinds = 16;

  unsigned below(size_t limit) { return engine_() % limit; }
  Expression earlier() {
    const size_t reach = below(2) == 0 ? std::min<size_t>(2, vectors_.size()) : vectors_.size();
    return vectors_[vectors_.size() - 1 - below(reach)];
  }
  Expression weight() { return parameter(cg_, net_.weights[below(2)]); }
  Expression bias() { return parameter(cg_, net_.biases[below(2)]); }

  Expression leaf() {
    if (below(2) == 0)
      return noises.emplace_back(random_normal(cg_, Dim({net_.size}, below(2) == 0 ? 1 : batch_)));
    std::vector<unsigned> rows(below(2) == 0 ? 1 : batch_);
    for (unsigned& row : rows) row = below(5);
    return lookup(cg_, net_.table, rows);
  }

  Expression combine(unsigned kind) {
    const Expression a = earlier();
    const Expression b = earlier();
    const unsigned cut = 1 + below(2);
    switch (kind) {
      case 0:
        return tanh(a);
      case 1:
        return cmult(logistic(a), b);
      case 2:
        return (a - b) * (0.3F * static_cast<float>(cut));
      case 3:
        return tanh(cmult(a, a) + a);
      case 4:
        return weight() * a;
      case 5:
        return tanh(affine_transform({bias(), weight(), a, weight(), b}));
      case 6:
        return concatenate({pick_range(a, cut, net_.size), pick_range(b, 0, cut)});
      case 7:
        return dropout(a, 0.25F);
      case 8:
        return noise(a, 0.1F) + bias();
      case 9:
        return a - mean_elems(tanh(b));
      case 10:
        return average({a, b, a, bias(), earlier()});
      case 11:
        return cmult(softmax(a), pick(b, below(net_.size)));
      case 12:
        return reshape(transpose(a), {net_.size}) + nobackprop(tanh(b));
      case 13:
        return tanh(transpose(weight()) * a) + mean_batches(b);
      case 14:
        return tanh((a * transpose(b)) * softmax(a));
      default:
        return pick_range(concatenate({a, b}), cut, cut + net_.size) * 0.5F;
    }
  }

  ComputationGraph& cg_;
  const Net& net_;
  unsigned batch_;
  std::mt19937 engine_;
  std::vector<Expression> vectors_;
};

struct Outcome {
  /// Each parameter's gradient, then each node's value and gradient.
  std::vector<Floats> numbers;
  std::vector<Floats> noise;
};

struct Trial {
  unsigned seed, batch, nodes;
  bool scheduled, computes_midway = false;
  unsigned forward_passes = 0;
};

Outcome run(Net& net, const Trial& trial) {
  set_noise_thread(0);
  net.model.reset_gradient();
  ComputationGraph cg(trial.scheduled);
  RandomGraph graph(cg, net, trial.batch, trial.seed);
  const Expression loss = graph.grow(trial.nodes, trial.computes_midway);
  for (unsigned i = 0; i < trial.forward_passes; ++i) {
    set_noise_thread(0);
    cg.forward(loss);
  }
  cg.backward(loss, trial.seed % 4 == 0);
  Outcome outcome;
  for (const auto& storage : net.model.get_parameter_storages_base()) {
    outcome.numbers.push_back(as_vector(storage->whole_gradient()));
  }
  for (VariableIndex node = loss.i + 1; node-- > 0;) {
    if (!cg.workspace().tape.op(node).shape->holds_floats()) continue;
    outcome.numbers.push_back(as_vector(cg.get_value(node)));
    outcome.numbers.push_back(as_vector(cg.get_gradient(node)));
  }
  for (const Expression& drawn : graph.noises) outcome.noise.push_back(as_vector(drawn.value()));
  return outcome;
}

void expect_close(const Outcome& actual, const Outcome& wanted) {
  ASSERT_EQ(actual.noise, wanted.noise);
  ASSERT_EQ(actual.numbers.size(), wanted.numbers.size());
  for (size_t i = 0; i < wanted.numbers.size(); ++i) {
    float largest = 0;
    float error = 0;
    for (size_t j = 0; j < wanted.numbers[i].size(); ++j) {
      ASSERT_TRUE(std::isfinite(actual.numbers[i][j]));
      largest = std::max(largest, std::abs(wanted.numbers[i][j]));
      error = std::max(error, std::abs(actual.numbers[i][j] - wanted.numbers[i][j]));
    }
    ASSERT_LE(error, 1e-6F + 1e-4F * largest) << "tensor " << i;
  }
}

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
