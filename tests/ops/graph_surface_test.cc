// Users' own nodes, the ways to look at a graph, and check_grad.

#include <sstream>

#include <gmock/gmock.h>

#include "dynet/grad-check.h"
#include "dynet/param-init.h"
#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/functor.h"
#include "dynet_lite/graph/building.h"
#include "ops/cases.h"
#include "ops/own_nodes.h"
#include "support/errors.h"

namespace dynet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Floats = std::vector<float>;

/// Has no arguments and no gradient, prints as it is told, and holds `token` while it lives.
struct Source : Node {
  Source(const std::initializer_list<VariableIndex>& arguments, std::string label,
         std::shared_ptr<float> value)
      : Node(arguments), text(std::move(label)), token(std::move(value)) {}
  Dim dim_forward(const std::vector<Dim>& /*xs*/) const override { return {1}; }
  std::string as_string(const std::vector<std::string>& /*names*/) const override { return text; }
  void forward(const std::vector<const Tensor*>& /*xs*/, Tensor& fx) const override {
    if (*token < 0) throw std::runtime_error("negative token");
    fx.v[0] = *token;
  }

  std::string text;
  std::shared_ptr<float> token;
};

/// x * x, with a slope that is too large by the factor `error`.
struct Square {
  static constexpr const char* name = "own_square";
  float error;
  static float value(float x) { return x * x; }
  float slope(float x, float /*y*/) const { return 2 * x * error; }
};

class GraphSurface : public testing::Test {
 protected:
  ParameterCollection model;
  Parameter w = model.add_parameters({3}, ParameterInitFromVector({1, -2, 0.5F}), "w");
  LookupParameter table = model.add_lookup_parameters(4, {3}, "table");
  std::shared_ptr<float> token = std::make_shared<float>(2);
  ComputationGraph g;
};

TEST_F(GraphSurface, TheGraphOwnsAUsersNodeUntilItIsRemoved) {
  g.checkpoint();
  const VariableIndex source = g.add_function<Source>({}, "source", token);
  EXPECT_EQ(as_scalar(g.forward(source)), 2);
  *token = 3;
  EXPECT_EQ(as_scalar(g.forward(source)), 3);
  EXPECT_EQ(dynamic_cast<Source&>(*g.nodes[source]).get_cg(), &g);
  EXPECT_EQ(token.use_count(), 2);
  g.revert();
  EXPECT_EQ(token.use_count(), 1);
}

TEST_F(GraphSurface, AddsAScalarByPointerAndATableAsAConstant) {
  const Expression gain(&g, g.add_input(token.get()));
  const Expression y = sum_elems(Expression(&g, g.add_const_parameters(table))) * gain;
  TensorTools::constant(table.get_storage().all_values, 1);
  *token = 5;
  EXPECT_EQ(as_scalar(g.forward(y)), 4 * 3 * 5);
  g.backward(y);
  EXPECT_EQ(model.gradient_l2_norm(), 0);
}

TEST_F(GraphSurface, AUsersNodeWithoutAForwardSaysSo) {
  struct Unfinished : Node {
    explicit Unfinished(const std::initializer_list<VariableIndex>& arguments) : Node(arguments) {}
    Dim dim_forward(const std::vector<Dim>& /*xs*/) const override { return {1}; }
    std::string as_string(const std::vector<std::string>& /*names*/) const override {
      return "unfinished";
    }
  };
  EXPECT_ERROR(g.forward(g.add_function<Unfinished>({})), "unfinished", "override forward");
}

TEST_F(GraphSurface, AUsersNodeThatThrowsLeavesTheGraphUsable) {
  const VariableIndex x = g.add_parameters(w);
  EXPECT_ERROR(g.add_function<ScaledProduct>({x, g.add_input(1.F)}, 1.F), "the shapes differ");
  EXPECT_ERROR(g.add_function<Sine<true>>({99}), "99", "out of range");
  g.set_immediate_compute(true);
  *token = -1;
  EXPECT_ERROR(g.add_function<Source>({x}, "source", token), "negative token");
  EXPECT_EQ(token.use_count(), 1) << "the node that threw is gone";
  *token = 4;
  const VariableIndex last = g.add_function<Source>({x}, "source", token);
  EXPECT_EQ(as_scalar(g.forward(last)), 4);
  EXPECT_ERROR(g.backward(last), "source", "no gradient");
}

TEST_F(GraphSurface, AUsersFunctorFusesWithItsNeighboursOnTheCpu) {
  const Expression y = tanh(apply_functor(Square{1}, ones(g, {3}) * 2) + 1);
  EXPECT_EQ(g.workspace().interpreter().plan_forward(y.i + 1).steps.size(),
            y.get_device_name() == "CPU" ? 1U : 3U);
  EXPECT_ERROR(apply_functor(Square{1}, Expression()), "own_square: ");
}

TEST_F(GraphSurface, NodesAreAddedAndListedByIndex) {
  const Floats values = {1, 2};
  const unsigned row = 1;
  table.initialize(1, {4, 5, 6});
  EXPECT_TRUE(g.nodes.empty());
  EXPECT_THAT(as_vector(g.forward(g.add_input({2}, &values, default_device))), ElementsAre(1, 2));
  EXPECT_THAT(as_vector(g.forward(g.add_input({3}, {2, 0}, values, default_device, 9))),
              ElementsAre(2, 9, 1));
  EXPECT_THAT(as_vector(g.forward(g.add_const_lookup(table, &row))), ElementsAre(4, 5, 6));
  g.add_const_parameters(w);
  const VariableIndex trained = g.add_parameters(w);
  EXPECT_THAT(std::vector<VariableIndex>(g.parameter_nodes), ElementsAre(trained));

  g.checkpoint();
  const VariableIndex rows = g.add_lookup(table, {1, 2});
  const Expression y = cmult(Expression(&g, trained), Expression(&g, rows));
  EXPECT_THAT(std::vector<VariableIndex>(g.parameter_nodes), ElementsAre(trained, rows));
  EXPECT_EQ(g.nodes.size(), y.i + 1);
  EXPECT_EQ(g.get_dimension(y.i), Dim({3}, 2));
  EXPECT_THAT(g.nodes.back()->args, ElementsAre(trained, rows));
  EXPECT_EQ(g.nodes.back()->as_string({"p", "q"}), "cmult(p, q)");

  g.revert();
  const VariableIndex whole = g.add_parameters(table);
  EXPECT_THAT(std::vector<VariableIndex>(g.parameter_nodes), ElementsAre(trained, whole));
  Dim last;
  for (const Node* node : g.nodes) last = node->dim;
  EXPECT_EQ(last, Dim({3, 4}));
  EXPECT_ERROR(g.get_dimension(y.i), "out of range");
}

TEST_F(GraphSurface, GraphsAreCounted) {
  const int before = get_number_of_active_graphs();
  {
    const ComputationGraph other;
    EXPECT_EQ(get_number_of_active_graphs(), before + 1);
    EXPECT_EQ(get_current_graph_id(), other.get_id());
  }
  EXPECT_EQ(get_number_of_active_graphs(), before);
  g.clear();
  EXPECT_EQ(get_current_graph_id(), g.get_id());
}

TEST_F(GraphSurface, GraphvizKeepsAUsersTextAsText) {
  g.add_function<Source>({g.add_parameters(w)}, "a\"];\n\\N &lt;", token);
  std::ostringstream out;
  g.print_graphviz(out);
  EXPECT_THAT(out.str(), HasSubstr("\"v1 = a&#34;]; &#92;&#92;N &#38;lt;\\n{1}\"];\n  N0 -> N1;"));
}

TEST_F(GraphSurface, DumpShowsValuesAndGradients) {
  const Expression loss = pick(dropout(square(parameter(g, w)), 0), 1U);
  g.backward(loss);
  log(-loss);
  const auto dumped = [&](bool nan_check_only) {
    testing::internal::CaptureStdout();
    g.dump("", true, true, nan_check_only);
    return testing::internal::GetCapturedStdout();
  };
  EXPECT_THAT(dumped(false), HasSubstr("= pick(v3, v4)\nValue:\n4\nGradient:\n1\n"));
  EXPECT_THAT(dumped(true),
              testing::EndsWith("Value: finite\nNode 7: v7 = log(v6)\nValue: has NaN or Inf\n"));
  EXPECT_ERROR(g.dump(TEST_DATA_DIR "/no/such/folder", true, false, false), "no/such/folder");
}

TEST_F(GraphSurface, CheckGradAcceptsEveryTrueGradientOfTheTable) {
  for (const OpCase& op : op_cases(4, 3)) {
    const auto has = [&](const char* word) { return op.text.find(word) != std::string::npos; };
    if (has("_gradient") || has("straight_through") || has("nobackprop")) continue;
    // Their gradient follows a quantile, where drawing again follows the sampler's steps.
    if (has("random_gamma") || has("random_beta")) continue;
    ParameterCollection own;
    const Arguments arguments(op, batch_patterns(op)[0], own, 1);
    ComputationGraph graph;
    const Expression y = op.build(graph, arguments.in(graph), 4, 3);
    const Expression loss =
        dot_product(y, input(graph, y.dim(), random_numbers(y.dim().size(), 2)));
    EXPECT_TRUE(check_grad(own, loss, 0)) << op.text;
  }
}

TEST_F(GraphSurface, CheckGradFindsAWrongGradient) {
  for (const float error : {1.05F, 0.F, NAN}) {
    EXPECT_FALSE(check_grad(model, sum_elems(apply_functor(Square{error}, parameter(g, w))), 0));
    g.clear();
    EXPECT_FALSE(
        check_grad(model, sum_elems(apply_functor(Square{error}, lookup(g, table, 2U))), 0));
    g.clear();
  }
  testing::internal::CaptureStderr();
  check_grad(model, pick(scale_gradient(parameter(g, w), 2), 1U));
  const std::string report = testing::internal::GetCapturedStderr();
  EXPECT_THAT(report, HasSubstr("/w[1]: gradient 2, difference 1"));
  EXPECT_THAT(report, HasSubstr("FAILED"));
  EXPECT_THAT(report, Not(HasSubstr("/w[0]")));
  EXPECT_ERROR(check_grad(model, parameter(g, w)), "check_grad: ", "{3}");
}

TEST_F(GraphSurface, CheckGradKeepsTheNoiseAndTheWeights) {
  table.get_storage().decay(0.5F);
  const Expression x = noise(cmult(parameter(g, w), lookup(g, table, {1, 3, 1})), 1);
  x.value();
  // Another graph draws between this one's keys.
  ComputationGraph other;
  random_normal(other, {1}).value();
  const Expression loss = squared_norm(dropout(x, 0.5F));
  const Expression later = random_normal(g, {2});
  const auto state = [&] {
    return std::vector<Floats>{as_vector(later.value()), as_vector(loss.value()),
                               as_vector(*w.values()), as_vector(table.get_storage().all_values)};
  };
  const auto before = state();
  const uint64_t draws = noise_state().draws;
  EXPECT_TRUE(check_grad(model, loss, 0));
  EXPECT_EQ(state(), before);
  EXPECT_EQ(noise_state().draws, draws);
  EXPECT_NE(as_vector(g.forward(loss)), before[1]);
}

}  // namespace
}  // namespace dynet::test
