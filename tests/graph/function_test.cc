#include "dynet_lite/function.h"

#include <array>
#include <cmath>
#include <memory>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include "dynet_lite/indices.h"
#include "dynet_lite/params/init.h"
#include "dynet_lite/train/trainers.h"
#include "graph/random_graph.h"
#include "ops/own_nodes.h"
#include "support/errors.h"
#include "support/idle_trainer.h"

namespace dynet {
namespace {

using random_graphs::Floats;
using testing::ElementsAre;

class FunctionTest : public testing::Test {
 protected:
  ParameterCollection model;
  Parameter w = model.add_parameters({2, 2}, ParameterInitFromVector({1, 2, 3, 4}));
  LookupParameter table =
      model.add_lookup_parameters(3, {2}, ParameterInitFromVector({1, 2, 3, 4, 5, 6}));
  ComputationGraph cg;
  Expression x = input(cg, {2}, {0.F, 0.F});
  Floats y = Floats(2);
};

TEST_F(FunctionTest, OutlivesItsGraphAndItsModelAndFollowsTheWeights) {
  auto other = std::make_unique<ParameterCollection>();
  const Expression bias = parameter(cg, other->add_parameters({2}, ParameterInitConst(10)));
  Function f({x}, {parameter(cg, w) * x + bias + input(cg, {2}, {100.F, 200.F}) * 2.F});
  cg.clear();
  other.reset();
  (input(cg, {3}, {7.F, 7.F, 7.F}) * 9.F).value();

  f.run({std::array{1.F, 1.F}}, {y});
  EXPECT_THAT(y, ElementsAre(214, 416));
  w.set_value({0, 0, 1, 1});
  f.run({Floats{1, 5}}, {y.data()});
  EXPECT_THAT(y, ElementsAre(215, 415));
}

TEST_F(FunctionTest, AnOutputMayBeAnInputsMemoryOrAnyKindOfNode) {
  const Expression h = input(cg, {2}, {0.F, 0.F});
  Function swap({x, h}, {h, x, x + h, h, ones(cg, {2}) * 3.F, parameter(cg, w)});
  Floats a{1, 2};
  Floats b{3, 4};
  Floats again(2);
  Floats three(2);
  Floats weights(4);
  swap.run({a, b}, {a, b, y, again, three, weights});
  EXPECT_THAT(a, ElementsAre(3, 4));
  EXPECT_THAT(b, ElementsAre(1, 2));
  EXPECT_THAT(y, ElementsAre(4, 6));
  EXPECT_THAT(again, ElementsAre(3, 4));
  EXPECT_THAT(three, ElementsAre(3, 3));
  EXPECT_THAT(weights, ElementsAre(1, 2, 3, 4));
}

TEST_F(FunctionTest, ReadsThroughAPointerUnlessThatNodeIsAnInput) {
  float gain = 2;
  auto replaced = std::make_unique<float>(0);
  const Expression offset = input(cg, replaced.get());
  Function f({offset}, {input(cg, &gain) + offset});
  replaced.reset();
  gain = 5;
  f.run({&gain}, {y.data()});
  EXPECT_EQ(y[0], 10);
}

TEST_F(FunctionTest, AssignmentBringsTheTrainerOrDropsIt) {
  SimpleSGDTrainer trainer(model, 1);
  const Expression loss = sum_elems(parameter(cg, w) * x);
  Function plain({x}, {loss});
  const Function training({x}, {loss}, trainer);
  Function f = std::move(plain);
  const auto first_column = [&](Function& function) {
    function.run({Floats{1, 0}}, {y.data()});
    return y[0];
  };
  plain = training;
  EXPECT_EQ(first_column(plain), 3);
  EXPECT_EQ(first_column(f), 1);
  plain = std::move(f);
  EXPECT_EQ(first_column(plain), 1);
  EXPECT_EQ(trainer.updates, 1);
}

TEST_F(FunctionTest, TakesAndGivesIndices) {
  const Expression word = index_input(cg, 0);
  const Expression row = lookup(cg, table, word);
  Function f({word, x}, {row, argmax_index(row + x)});
  unsigned index = 2;
  f.run({&index, Floats{9, 0}}, {y, &index});
  EXPECT_THAT(y, ElementsAre(5, 6));
  EXPECT_EQ(index, 0);
  index = 3;
  EXPECT_ERROR(f.run({&index, y}, {y, &index}), "lookup", "index 3", "use 0 to 2");
  EXPECT_THAT(y, ElementsAre(5, 6));
  index = 1;
  f.run({&index, y}, {y, &index});
  EXPECT_THAT(y, ElementsAre(3, 4));
}

TEST_F(FunctionTest, FusedGatesKeepTheirBits) {
  const Floats drawn = as_vector(random_normal(cg, {57}, 0, 5).value());
  const Expression all = input(cg, {57}, drawn);
  const auto part = [&](unsigned i) { return pick_range(all, 19 * i, 19 * (i + 1)); };
  const Expression cell =
      cmult(logistic(part(0)), tanh(part(1))) + cmult(logistic(part(2) + 1.F), part(0));
  Floats fused(19);
  Function({all}, {cell}).run({drawn}, {fused});
  EXPECT_EQ(fused, as_vector(cell.value()));
}

TEST_F(FunctionTest, DropsDeadNodesUnrun) {
  argmax_index(log(x - 1.F));  // Computing it would throw.
  Function f({x}, {x * 2.F});
  f.run({Floats{0, -1}}, {y});
  EXPECT_THAT(y, ElementsAre(0, -2));
}

TEST_F(FunctionTest, TrainsAsTheGraphDoesUnderDecayAndFreezing) {
  ParameterCollection twin;
  twin.add_parameters({2, 2});
  twin.add_lookup_parameters(3, {2});
  twin.copy_from(model);
  const auto loss_of = [](ParameterCollection& m, const Expression& in, const Expression& word) {
    const LookupParameter rows(m.lookup_parameters_list()[0]);
    const Expression weights = parameter(*in.pg, Parameter(m.parameters_list()[0]));
    const Expression h = tanh(weights * in * 0.1F + lookup(*in.pg, rows, word) * 0.1F);
    // The whole table, which cannot be read in place while a decay is pending.
    return pickneglogsoftmax(transpose(const_parameter(*in.pg, rows)) * h, word);
  };
  for (ParameterCollection* m : {&model, &twin}) m->set_weight_decay_lambda(0.05F);
  AdamTrainer trainer(model, 0.1F);
  AdamTrainer twin_trainer(twin, 0.1F);
  const Expression word = index_input(cg, 0);
  Function train({x, word}, {loss_of(model, x, word)}, trainer);
  for (unsigned step = 0; step < 40; ++step) {
    for (ParameterCollection* m : {&model, &twin}) m->parameters_list()[0]->updated = step % 8 < 5;
    const Floats data{std::sin(static_cast<float>(step)), 1};
    const unsigned label = step % 3;
    float loss = 0;
    train.run({data, &label}, {&loss});

    ComputationGraph g(false);
    const Expression wanted = loss_of(twin, input(g, {2}, data), index_input(g, label));
    ASSERT_NEAR(loss, as_scalar(wanted.value()), 1e-4) << step;
    g.backward(wanted);
    twin_trainer.update();
  }
}

TEST_F(FunctionTest, ANanLossChangesNoWeight) {
  SimpleSGDTrainer trainer(model, 1);
  Function train({x}, {sum_elems(parameter(cg, w)) + sum_elems(log(x))}, trainer);
  EXPECT_ERROR(train.run({Floats{-1, 1}}, {y.data()}), "NaN");
  train.run({Floats{1, 1}}, {y.data()});
  EXPECT_EQ(y[0], 10);
  EXPECT_THAT(as_vector(*w.values()), ElementsAre(0, 1, 2, 3));
}

TEST_F(FunctionTest, RunsAndTrainsThroughAUsersNodes) {
  test::IdleTrainer trainer(model);
  const Expression sine(&cg, cg.add_function<test::Sine<false>>({(parameter(cg, w) * x).i}));
  const Expression product(&cg, cg.add_function<test::ScaledProduct>({sine.i, x.i}, 2.F));
  Function train({x}, {sum_elems(product)}, trainer);
  cg.clear();
  train.run({Floats{1, 0}}, {y.data()});
  EXPECT_FLOAT_EQ(y[0], 2 * std::sin(1.F));
  EXPECT_THAT(as_vector(*w.gradients()), ElementsAre(testing::FloatEq(2 * std::cos(1.F)), 0, 0, 0));
}

/// Runs a function of one input and one output, of one shape.
struct CallsFunction : Node {
  CallsFunction(const std::initializer_list<VariableIndex>& arguments, Function* inner)
      : Node(arguments), function(inner) {}

  Dim dim_forward(const std::vector<Dim>& xs) const override { return xs[0]; }
  std::string as_string(const std::vector<std::string>& /*names*/) const override { return "call"; }
  void forward(const std::vector<const Tensor*>& xs, Tensor& fx) const override {
    function->run({xs[0]->v}, {fx.v});
  }

  Function* function;
};

TEST_F(FunctionTest, AUsersNodeMayRunAnotherFunctionWithSuchANode) {
  Function inner({x}, {Expression(&cg, cg.add_function<test::Sine<true>>({x.i}))});
  Function outer({x}, {Expression(&cg, cg.add_function<CallsFunction>({x.i}, &inner))});
  outer.run({Floats{0, 1}}, {y});
  EXPECT_THAT(y, ElementsAre(0, testing::FloatEq(std::sin(1.F))));
}

TEST_F(FunctionTest, ConstantsThatNoOutputNeedsStillDoNotDecay) {
  const Parameter trained = model.add_parameters({1}, ParameterInitConst(1));
  model.set_weight_decay_lambda(0.5F);
  SimpleSGDTrainer trainer(model, 0);
  const_parameter(cg, w);
  const_lookup(cg, table, 0);
  std::vector<Function> copies(2, Function({}, {parameter(cg, trained)}, trainer));
  for (Function& train : copies) train.run({}, {y.data()});
  EXPECT_THAT(as_vector(*w.values()), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(as_vector(const_lookup(cg, table, 0).value()), ElementsAre(1, 2));
  EXPECT_EQ(as_scalar(*trained.values()), 0.25F);
}

TEST_F(FunctionTest, TakesTheLengthThatABoundVectorHasWhenItIsMade) {
  std::vector<unsigned> rows;
  const Expression sum = sum_batches(lookup(cg, table, &rows));
  rows = {0, 2};
  Function f({}, {sum});
  rows = {1, 2};
  f.run({}, {y});
  EXPECT_THAT(y, ElementsAre(8, 10));
}

TEST_F(FunctionTest, ACopyServesAnotherThread) {
  const Expression sine(&cg, cg.add_function<test::Sine<true>>({(parameter(cg, w) * x).i}));
  auto first = std::make_unique<Function>(std::vector{x}, std::vector{sine + x});
  std::vector<Function> copies(3, *first);
  first.reset();
  cg.clear();
  std::vector<std::thread> threads;
  threads.reserve(copies.size());
  for (size_t t = 0; t < copies.size(); ++t) {
    threads.emplace_back([&f = copies[t], own = static_cast<float>(t)] {
      for (int i = 0; i < 200; ++i) {
        Floats data{own, 0};
        f.run({data}, {data});
        ASSERT_FLOAT_EQ(data[0], std::sin(own) + own);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_F(FunctionTest, RefusesWhatCannotBeCompiled) {
  SimpleSGDTrainer trainer(model);
  ComputationGraph other;
  EXPECT_ERROR(Function({x}, {}), "Function", "no outputs");
  EXPECT_ERROR(Function({x, x}, {x}), "input 1 is listed twice");
  EXPECT_ERROR(Function({x, tanh(x)}, {x}), "input 1", "tanh", "not an input node");
  EXPECT_ERROR(Function({parameter(cg, w)}, {x}), "input 0", "not an input node");
  EXPECT_ERROR(Function({zeros(cg, {2})}, {x}), "input 0", "not an input node");
  EXPECT_ERROR(Function({input(other, 1.F)}, {x}), "different graphs");
  EXPECT_ERROR(Function({x}, {Expression()}), "Function", "empty");
  EXPECT_ERROR(Function({x}, {x}, trainer), "Function", "not a scalar");
}

TEST_F(FunctionTest, RefusesWrongArguments) {
  auto trainer = std::make_unique<SimpleSGDTrainer>(model);
  Function train({x}, {sum_elems(parameter(cg, w) * x)}, *trainer);
  const unsigned indices[2] = {};
  float* null = nullptr;
  EXPECT_ERROR(train.run({y, y}, {y.data()}), "2 inputs", "has 1");
  EXPECT_ERROR(train.run({y}, {}), "0 outputs", "has 1");
  EXPECT_ERROR(train.run({Floats(3)}, {y.data()}), "input 0 has 3 elements", "needs 2");
  EXPECT_ERROR(train.run({y}, {y}), "output 0 has 2 elements", "needs 1");
  EXPECT_ERROR(train.run({indices}, {y.data()}), "input 0 holds floats");
  EXPECT_ERROR(train.run({y}, {null}), "output 0 is null");
  EXPECT_EQ(trainer->updates, 0);
  trainer.reset();
  EXPECT_ERROR(train.run({y}, {y.data()}), "trainer is gone");
}

TEST(FunctionOfRandomGraphs, GivesTheInterpretersValuesGradientsAndNoise) {
  using namespace random_graphs;
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Net net(seed % 3 == 0 ? 19 : 4);
    test::IdleTrainer trainer(net.model);
    ComputationGraph cg(false);
    RandomGraph graph(cg, net, 1 + seed % 5 / 2, seed);
    // Few outputs leave much to fuse, to free and to drop.
    std::vector<Expression> outputs{graph.grow(80, false)};
    for (size_t i = 0; i < graph.vectors().size(); i += 1 + seed)
      outputs.push_back(graph.vectors()[i]);
    const size_t first_noise = outputs.size();
    outputs.insert(outputs.end(), graph.noises.begin(), graph.noises.end());
    const auto outcome_of = [&](const std::vector<Floats>& values) {
      Outcome outcome{gradients_of(net.model), {values.begin() + first_noise, values.end()}};
      outcome.numbers.insert(outcome.numbers.end(), values.begin(), values.end());
      net.model.reset_gradient();
      return outcome;
    };

    const NoiseState start = noise_state();
    const bool trains = seed % 2 == 0;
    Function f = trains ? Function({}, outputs, trainer) : Function({}, outputs);
    std::vector<Outcome> actual;
    std::vector<Floats> values;
    values.reserve(outputs.size());
    for (const Expression& output : outputs) values.emplace_back(output.dim().size());
    for (int call = 0; call < 2; ++call) {
      f.run({}, std::vector<Function::Output>(values.begin(), values.end()));
      actual.push_back(outcome_of(values));
    }
    set_noise_state(start);
    for (const Outcome& outcome : actual) {
      cg.forward(outputs[0]);
      if (trains) cg.backward(outputs[0]);
      for (size_t i = 0; i < outputs.size(); ++i) values[i] = as_vector(outputs[i].value());
      ASSERT_NO_FATAL_FAILURE(expect_close(outcome, outcome_of(values)));
    }
  }
}

}  // namespace
}  // namespace dynet
