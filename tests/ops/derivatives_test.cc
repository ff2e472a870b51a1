// grad and its kin: every row of the table in cases.cc, and what no single op shows.

#include "dynet_lite/derivatives.h"

#include <cmath>

#include <gmock/gmock.h>

#include "dynet/cfsm-builder.h"
#include "dynet/gru.h"
#include "dynet/lstm.h"
#include "dynet/treelstm.h"
#include "dynet_lite/function.h"
#include "dynet_lite/functor.h"
#include "ops/case_reference.h"
#include "ops/own_nodes.h"
#include "support/errors.h"

namespace dynet::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;

std::vector<double> in_doubles(const Tensor& tensor) {
  const std::vector<float> values = as_vector(tensor);
  return {values.begin(), values.end()};
}

/// A row of the table in a graph, under the loss weights . y^2, whose cotangent depends on x.
struct SquaredRow {
  static constexpr Sizes kSizes{5, 4};

  SquaredRow(const OpCase& op, unsigned pattern)
      : arguments(op, pattern, model, 1),
        xs(arguments.in(g)),
        y(op.build(g, xs, kSizes.rows, kSizes.columns)),
        weights(random_numbers(y.dim().size(), 50)),
        loss(dot_product(square(y), input(g, y.dim(), weights))),
        reference(op, kSizes, xs, y.dim()) {}

  Reference::Direction direction(unsigned seed) const {
    Reference::Direction parts;
    for (const Expression& x : xs) parts.push_back(random_numbers(x.dim().size(), ++seed));
    return parts;
  }
  Expressions inputs_of(const Reference::Direction& parts) {
    Expressions all;
    for (size_t i = 0; i < xs.size(); ++i) all.push_back(input(g, xs[i].dim(), parts[i]));
    return all;
  }
  void expect_backward_gives(const Expression& root, const Expressions& gradients) {
    g.backward(root);
    for (size_t i = 0; i < xs.size(); ++i) {
      ASSERT_EQ(gradients[i].dim(), xs[i].dim());
      expect_close(as_vector(gradients[i].value()),
                   in_doubles(*arguments.parameters[i].gradients()));
    }
  }

  ParameterCollection model;
  Arguments arguments;
  ComputationGraph g;
  Expressions xs;
  Expression y;
  std::vector<float> weights;
  Expression loss;
  Reference reference;
};

template <class Check>
void for_each_row(const Check& check) {
  for (const OpCase& op : op_cases(SquaredRow::kSizes.rows, SquaredRow::kSizes.columns)) {
    for (const unsigned pattern : batch_patterns(op)) {
      SCOPED_TRACE(testing::Message() << op.text << ", minibatches " << pattern);
      SquaredRow row(op, pattern);
      EXPECT_NO_THROW(check(op, row));
    }
  }
}

TEST(DerivativeTable, GradGivesWhatBackwardDoes) {
  for_each_row([](const OpCase& /*op*/, SquaredRow& row) {
    row.expect_backward_gives(row.loss, grad(row.loss, row.xs));
  });
}

TEST(DerivativeTable, JvpIsTheSlopeOfTheReference) {
  for_each_row([](const OpCase& /*op*/, SquaredRow& row) {
    const Reference::Direction tangent = row.direction(10);
    const Expression slopes = jvp(row.y, row.xs, row.inputs_of(tangent));
    ASSERT_EQ(slopes.dim(), row.y.dim());
    expect_close(as_vector(slopes.value()), row.reference.slopes(tangent));
  });
}

TEST(DerivativeTable, SecondDerivativesAreThoseOfTheReference) {
  for_each_row([](const OpCase& op, SquaredRow& row) {
    const Reference::Direction u = row.direction(10);
    const Reference::Direction v = row.direction(20);
    const Expressions vs = row.inputs_of(v);
    if (!op.has_curvature) {
      EXPECT_ERROR(hvp(row.loss, row.xs, vs), "no second derivative");
      return;
    }
    Expressions slopes = grad(row.loss, row.xs);
    for (size_t i = 0; i < vs.size(); ++i) slopes[i] = sum_batches(dot_product(slopes[i], vs[i]));
    const Expressions products = hvp(row.loss, row.xs, vs);
    row.expect_backward_gives(sum(slopes), products);

    double curvature = 0;
    double norm = 0;
    for (size_t a = 0; a < u.size(); ++a) {
      const std::vector<double> product = in_doubles(products[a].value());
      curvature = std::inner_product(product.begin(), product.end(), u[a].begin(), curvature);
      for (const double x : product) norm = std::hypot(norm, x);
    }
    EXPECT_NEAR(curvature, row.reference.curvature(row.weights, u, v), 2e-4 * (1 + norm));
  });
}

struct Doubled {
  static constexpr const char* name = "doubled";
  static float value(float x) { return 2 * x; }
  static float slope(float /*x*/, float /*y*/) { return 2; }
};

class Derivatives : public testing::Test {
 protected:
  /// Compares grad with backward, along every parameter of the model.
  void expect_gradients_of(const Expression& loss) {
    Expressions xs;
    for (const auto& p : model.parameters_list()) xs.push_back(parameter(g, Parameter(p)));
    for (const auto& p : model.lookup_parameters_list())
      xs.push_back(parameter(g, LookupParameter(p)));
    const Expressions gradients = grad(loss, xs);
    model.reset_gradient();
    g.backward(loss);
    size_t i = 0;
    for (const auto& p : model.parameters_list())
      expect_close(as_vector(gradients[i++].value()), in_doubles(p->g));
    for (const auto& p : model.lookup_parameters_list())
      expect_close(as_vector(gradients[i++].value()), in_doubles(p->all_grads));
  }

  ParameterCollection model;
  ComputationGraph g;
};

TEST_F(Derivatives, GoToAnyOrder) {
  const Expression x = input(g, 0.5F);
  Expression y = cmult(x, exp(2 * x));
  for (int order = 1; order <= 5; ++order) {
    y = grad(y, x);
    const double exact = std::pow(2, order - 1) * (1 + order) * std::exp(1);
    EXPECT_NEAR(as_scalar(y.value()), exact, 1e-5 * exact) << order;
  }
}

TEST_F(Derivatives, AreSummedOverAMinibatchThatXLacks) {
  const Expression w = input(g, 2.F);
  const Expression x = input(g, Dim({1}, 3), {1, 2, 3});
  const Expressions slopes = grad(cmult(w, square(x)), {w, x});
  EXPECT_THAT(as_vector(slopes[0].value()), ElementsAre(14));
  EXPECT_THAT(as_vector(slopes[1].value()), ElementsAre(4, 8, 12));
}

TEST_F(Derivatives, TakeAValueInBetweenAndOneThatIsUnused) {
  const Expression x = input(g, 3.F);
  const Expression unused = ones(g, {2});
  const Expression between = square(x);
  const Expressions slopes = grad(cube(between), {between, x, unused});
  EXPECT_EQ(as_scalar(slopes[0].value()), 243);
  EXPECT_EQ(as_scalar(slopes[1].value()), 1458);
  EXPECT_THAT(as_vector(slopes[2].value()), ElementsAre(0, 0));
}

TEST_F(Derivatives, AJacobianHasARowForEachOutput) {
  const Expression x = input(g, Dim({3}, 2), {1, 2, 3, 4, 5, 6});
  const Expression w = input(g, {2, 3}, {1, 0, 1, 1, 0, 2});
  const Expression matrix = jacobian(w * square(x), x);
  EXPECT_EQ(matrix.dim(), Dim({2, 3}, 2));
  EXPECT_THAT(as_vector(matrix.value()), ElementsAre(2, 0, 4, 4, 0, 12, 8, 0, 10, 10, 0, 24));
  const Expression pulled = vjp(w * square(x), x, input(g, {2}, {1, -1}));
  EXPECT_THAT(as_vector(pulled.value()), ElementsAre(2, 0, -12, 8, 0, -24));
}

TEST_F(Derivatives, SeeTheNoiseThatTheValueSawAtEachForward) {
  const Expression x = ones(g, {40});
  const Expression y = cmult(dropout(x, 0.5F), random_normal(g, {40}));
  const Expression slope = grad(sum_elems(y), x);
  std::vector<float> last;
  for (int pass = 0; pass < 3; ++pass) {
    const std::vector<float> slopes = as_vector(g.forward(slope));
    EXPECT_EQ(slopes, as_vector(y.value()));
    EXPECT_NE(slopes, std::exchange(last, slopes));
  }
}

TEST_F(Derivatives, FollowBoundValuesButRefuseANewShape) {
  std::vector<unsigned> labels = {0, 1};
  const Expression x = input(g, {2}, {3, 4});
  const Expression slope = grad(pick(square(x), &labels), x);
  EXPECT_THAT(as_vector(g.forward(slope)), ElementsAre(6, 8));
  labels = {1, 1};
  EXPECT_THAT(as_vector(g.forward(slope)), ElementsAre(0, 16));
  labels = {1, 1, 0};
  EXPECT_ERROR(g.forward(slope), "grad", "{1X3}");
}

TEST_F(Derivatives, RunInAFunction) {
  const Expression x = input(g, 0.F);
  dynet::Function curvature({x}, {grad(grad(sin(x), x), x)});
  for (const float at : {0.5F, -2.F}) {
    float result = 0;
    curvature.run({&at}, {&result});
    EXPECT_THAT(result, FloatNear(-std::sin(at), 1e-6));
  }
}

TEST_F(Derivatives, PassThroughBuildersAndLookups) {
  const LookupParameter words = model.add_lookup_parameters(5, {3});
  VanillaLSTMBuilder lstm(2, 3, 4, model, true);
  CompactVanillaLSTMBuilder compact(1, 4, 4, model);
  GRUBuilder gru(1, 4, 4, model);
  NaryTreeLSTMBuilder tree(2, 1, 4, 4, model);
  StandardSoftmaxBuilder classes(4, 6, model);
  lstm.set_dropout(0.25F);
  for (RNNBuilder* rnn : std::initializer_list<RNNBuilder*>{&lstm, &compact, &gru, &tree}) {
    rnn->new_graph(g);
    rnn->start_new_sequence();
  }
  classes.new_graph(g);
  Expression root;
  for (unsigned t = 0; t < 3; ++t) {
    const Expression h = gru.add_input(compact.add_input(lstm.add_input(lookup(g, words, {t, 2}))));
    root = tree.add_input(static_cast<int>(t), t < 2 ? std::vector<int>{} : std::vector{0, 1}, h);
  }
  expect_gradients_of(classes.neg_log_softmax(root, {5, 0}));
}

TEST_F(Derivatives, NameANodeOrAFunctorThatHasNoRule) {
  struct Unruled : Sine<true> {
    using Sine::Sine;
    Expression pull_back(const Expressions& xs, const Expression& fx, const Expression& dfx,
                         unsigned i) const override {
      return Node::pull_back(xs, fx, dfx, i);  // NOLINT(bugprone-parent-virtual-call)
    }
  };
  const Expression x = input(g, 1.F);
  const Expression y(&g, g.add_function<Unruled>({x.i}));
  const size_t nodes = g.nodes.size();
  EXPECT_ERROR(grad(y, x), "grad", "sine(", "pull_back");
  EXPECT_EQ(g.nodes.size(), nodes);
  EXPECT_EQ(as_scalar(grad(square(y), y).value()), 2 * as_scalar(y.value()));
  EXPECT_ERROR(grad(apply_functor(Doubled{}, x), x), "doubled", "slope_expression");
}

TEST_F(Derivatives, RefuseWhatHasNone) {
  const Expression x = ones(g, {3});
  const Expression y = sum_elems(x);
  EXPECT_ERROR(grad(x, x), "grad", "{3}", "not a scalar");
  EXPECT_ERROR(grad(y, ones(g, {3})), "after y");
  EXPECT_ERROR(grad(argmax_index(x), x), "indices");
  EXPECT_ERROR(jvp(y, x, y), "jvp", "tangent", "{3}");
  EXPECT_ERROR(grad(y, Expressions()), "at least one");
}

}  // namespace
}  // namespace dynet::test
