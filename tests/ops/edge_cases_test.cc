// Inputs at the ends of every range, and the errors of each family of ops.

#include <algorithm>
#include <climits>
#include <cmath>
#include <functional>

#include <gmock/gmock.h>

#include "dynet_lite/ops.h"
#include "ops/cases.h"
#include "support/errors.h"

namespace dynet::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsNan;
using testing::StartsWith;
using Floats = std::vector<float>;
using Indices = std::vector<unsigned>;
using Function = std::function<Expression(const Expression&)>;

constexpr float kInf = INFINITY;

#define OF_X(...) [&](const Expression& x) { return __VA_ARGS__; }

class OpEdges : public testing::Test {
 protected:
  Expression in(const Floats& values) {
    return input(g, {static_cast<unsigned>(values.size())}, values);
  }
  Floats value(const Expression& y) { return as_vector(y.value()); }

  /// Of the sum of the result.
  Floats gradient(const Function& f, const Floats& at) {
    const Expression x = in(at);
    g.backward(sum_elems(f(x)), true);
    return as_vector(x.gradient());
  }

  ComputationGraph g;
};

TEST_F(OpEdges, LogisticSaturates) {
  expect_close(value(logistic(in({89, -1662.7F, 3212.5F, 0, -0.5F}))), {1, 0, 1, 0.5, 0.377541});
}

TEST_F(OpEdges, NothingOverflowsWhereTheResultIsFinite) {
  const Floats large = {-1e30F, -3212.5F, -104, -89, 0, 89, 104, 3212.5F, 1e30F};
  const Function functions[] = {OF_X(logistic(x)),
                                OF_X(log_sigmoid(x)),
                                OF_X(tanh(x)),
                                OF_X(softsign(x)),
                                OF_X(elu(x)),
                                OF_X(selu(x)),
                                OF_X(silu(x)),
                                OF_X(erf(x)),
                                OF_X(atan(x)),
                                OF_X(asinh(x)),
                                OF_X(acosh(abs(x) + 2)),
                                OF_X(softmax(x)),
                                OF_X(log_softmax(x)),
                                OF_X(logsumexp_dim(x, 0)),
                                OF_X(logsumexp({x, -x})),
                                OF_X(pickneglogsoftmax(x, 0U)),
                                OF_X(sparsemax(x)),
                                OF_X(sparsemax_loss(x, Indices{0})),
                                OF_X(constrained_softmax(x, constant(g, x.dim(), 0.25F))),
                                OF_X(gumbel_softmax(x, 0.1F)),
                                OF_X(huber_distance(x, -x)),
                                OF_X(binary_log_loss(logistic(x), logistic(-x)))};
  for (const Function& f : functions) {
    SCOPED_TRACE(&f - functions);
    for (const float y : value(f(in(large)))) EXPECT_TRUE(std::isfinite(y)) << y;
    for (const float slope : gradient(f, large)) EXPECT_TRUE(std::isfinite(slope)) << slope;
  }
}

TEST_F(OpEdges, NormsNeitherOverflowNorVanish) {
  for (const float unit : {1e-30F, 1.F, 1e37F}) {
    SCOPED_TRACE(unit);
    const Floats at = {3 * unit, -4 * unit};
    expect_close(value(l2_norm(in(at)) / unit), {5});
    expect_close(gradient(OF_X(l2_norm(x)), at), {0.6, -0.8});
    expect_close(value(std_elems(in(at)) / unit), {3.5});
    expect_close(gradient(OF_X(std_dim(x, {0})), at), {0.5, -0.5});
    expect_close(value(weight_norm(in(at), in({10}))), {6, -8});
  }
  expect_close(value(layer_norm(in({3e37F, -4e37F}), in({1}), in({0}))), {1, -1});
  EXPECT_THAT(value(l2_norm(in({1, -kInf}))), ElementsAre(kInf));
}

TEST_F(OpEdges, ALogDeterminantIsFiniteWhereTheDeterminantIsNot) {
  constexpr unsigned kSize = 12;
  Indices diagonal;
  for (unsigned i = 0; i < kSize; ++i) diagonal.push_back(i * (kSize + 1));
  for (const float entry : {-1e30F, 1e-30F}) {
    const Expression x = input(g, {kSize, kSize}, diagonal, Floats(kSize, entry));
    expect_close(value(logdet(x)), {kSize * std::log(std::abs(entry))});
  }
  EXPECT_THAT(value(logdet(input(g, {2, 2}, {1, 1, 1, 1}))), ElementsAre(-kInf));
  EXPECT_THAT(value(logdet(input(g, {2, 2}, {0, 1, 2, 0}))), ElementsAre(IsNan()));
}

TEST_F(OpEdges, MinusInfinityIsAMask) {
  const Floats masked = {0, -kInf, 0};
  const double half = std::log(0.5);
  EXPECT_THAT(value(logsumexp({in({-kInf}), in({-kInf})})), ElementsAre(-kInf));
  EXPECT_THAT(value(logsumexp_dim(in(Floats(17, -kInf)), 0)), ElementsAre(-kInf));
  expect_close(value(log_softmax(in(masked))), {half, -kInf, half});
  expect_close(value(log_softmax(in({0, kInf, 0}), {0, 2})), {half, -kInf, half});
  const Function distributions[] = {OF_X(softmax(x)), OF_X(sparsemax(x)),
                                    OF_X(constrained_softmax(x, ones(g, {3})))};
  for (const Function& f : distributions) {
    expect_close(value(f(in(masked))), {0.5, 0, 0.5});
    expect_close(gradient(f, masked), {0, 0, 0});
  }
  const std::pair<Function, double> losses[] = {{OF_X(pickneglogsoftmax(x, 0U)), -half},
                                                {OF_X(sparsemax_loss(x, Indices{0})), 0.25},
                                                {OF_X(hinge(x, 0U) / 2), 0.5}};
  for (const auto& [f, loss] : losses) {
    expect_close(value(f(in(masked))), {loss});
    expect_close(gradient(f, masked), {-0.5, 0, 0.5});
  }
  expect_close(gradient(OF_X(logsumexp_dim(x, 0)), masked), {0.5, 0, 0.5});
  expect_close(gradient(OF_X(logsumexp_dim(x, 0)), {-kInf, -kInf}), {0, 0});
  expect_close(gradient(OF_X(max_dim(x)), masked), {1, 0, 0});
  EXPECT_THAT(value(poisson_loss(in({-kInf}), 0U)), ElementsAre(0));
  EXPECT_THAT(value(random_categorical(in({-kInf, -9, -kInf}))), ElementsAre(0, 1, 0));
}

TEST_F(OpEdges, ActivationsReachTheirLimitsAtInfinity) {
  const Expression x = in({-kInf, kInf});
  EXPECT_THAT(value(logistic(x)), ElementsAre(0, 1));
  EXPECT_THAT(value(log_sigmoid(x)), ElementsAre(-kInf, 0));
  EXPECT_THAT(value(exp(x)), ElementsAre(0, kInf));
  EXPECT_THAT(value(tanh(x)), ElementsAre(-1, 1));
  EXPECT_THAT(value(softsign(x)), ElementsAre(-1, 1));
  EXPECT_THAT(value(elu(x)), ElementsAre(-1, kInf));
  EXPECT_THAT(value(silu(x)), ElementsAre(0, kInf));
  EXPECT_THAT(value(rectify(x)), ElementsAre(0, kInf));
}

TEST_F(OpEdges, NanIsNotHidden) {
  const Expression x = in({1, NAN, 2});
  for (const Expression& y : {max_dim(x),
                              min_dim(x),
                              sparsemax(x),
                              constrained_softmax(x, x),
                              softmax(x),
                              hinge(x, 0U),
                              huber_distance(x, x),
                              sum_elems(rectify(x)),
                              sum_elems(max(ones(g, {3}), x)),
                              argmax(x, zero_gradient),
                              argmax(x, straight_through_gradient),
                              random_categorical(x),
                              gumbel_softmax(x),
                              straight_through_gumbel_softmax(x),
                              kmax_pooling(x, 1, 0),
                              std_elems(x),
                              maxpooling2d(x, {3, 1}, {1, 1}),
                              sparsemax_loss(x, {0}),
                              poisson_loss(pick(x, 1), 0),
                              binary_log_loss(in({1.5F}), in({0})),
                              binary_log_loss(in({-0.5F}), in({1}))}) {
    EXPECT_THAT(value(y), Each(IsNan())) << g.nodes[y.i]->as_dummy_string();
  }
}

TEST_F(OpEdges, WhatMakesNoDistributionGivesNan) {
  const Expression masked = in({-kInf, -kInf});
  const Expression x = in({1, 2});
  for (const Expression& y :
       {random_categorical(masked), straight_through_gumbel_softmax(masked),
        random_categorical(in({kInf, kInf})), constrained_softmax(x, in({0.4F, 0.4F})),
        constrained_softmax(x, in({-1, 2}))}) {
    EXPECT_THAT(value(y), Each(IsNan())) << y.i;
  }
  const Expression columns = input(g, {2, 2}, {NAN, 0, -kInf, 0});
  EXPECT_THAT(value(random_categorical(columns)), ElementsAre(IsNan(), IsNan(), 0, 1));
}

TEST_F(OpEdges, ALabelListedTwiceCountsOnce) {
  expect_close(gradient(OF_X(sparsemax_loss(x, {0, 0, 1})), {0, 0, 9}), {-0.5, -0.5, 1});
}

TEST_F(OpEdges, HostOpsTakeProblemsTooLargeToKeepMemoryFor) {
  constexpr unsigned kLength = 140'000;
  const Expression peak = one_hot(g, kLength, 5);
  expect_close(value(pick(sparsemax(peak * 2), 5)), {1});
  expect_close(value(pick(circ_conv(peak, peak), 10)), {1});
}

TEST_F(OpEdges, BinaryLogLossIsClampedAndTakesAMinibatch) {
  expect_close(value(binary_log_loss(in({1}), in({0}))), {87.33655});
  expect_close(value(binary_log_loss(in({0}), in({1}))), {87.33655});
  EXPECT_THAT(value(binary_log_loss(in({0, 1}), in({0, 1}))), ElementsAre(0));
  const Dim dim({2}, 2);
  expect_close(
      value(binary_log_loss(input(g, dim, {.2F, .8F, .4F, .9F}), input(g, dim, {0, 0, 1, 1}))),
      {1.832581, 1.021651});
}

TEST_F(OpEdges, EveryKinkHasAFiniteSubgradient) {
  const Floats zero(5, 0);
  const Function flat[] = {OF_X(l2_norm(x)),
                           OF_X(abs(x)),
                           OF_X(rectify(x)),
                           OF_X(std_elems(x)),
                           OF_X(std_batches(x)),
                           OF_X(std_dim(x, {0})),
                           OF_X(l1_distance(x, in(zero))),
                           OF_X(huber_distance(x, in(zero), 0)),
                           OF_X(moment_elems(x, 4)),
                           OF_X(pow(x, in({2}))),
                           OF_X(pow(x, in({0}))),
                           OF_X(pow(in(zero), x + 1)),
                           OF_X(hinge(x, 0U, 0)),
                           OF_X(pairwise_rank_loss(x, in(zero), 0)),
                           OF_X(layer_norm(x, in(zero), in(zero)))};
  for (const Function& f : flat) EXPECT_THAT(gradient(f, zero), Each(0)) << &f - flat;
  // At a tie the gradient is given once.
  EXPECT_THAT(gradient(OF_X(max(x, x) + min(x, x)), zero), Each(2));
  EXPECT_THAT(gradient(OF_X(min_dim(x)), zero), ElementsAre(1, 0, 0, 0, 0));
  EXPECT_THAT(gradient(OF_X(kmax_pooling(x, 2, 0)), zero), ElementsAre(1, 1, 0, 0, 0));
  EXPECT_THAT(gradient(OF_X(maxpooling2d(reshape(x, {5, 1}), {5, 1}, {1, 1})), zero),
              ElementsAre(1, 0, 0, 0, 0));
}

TEST_F(OpEdges, TheEndsOfEveryRange) {
  const Floats values = {1, -2, 3};
  const Expression x = in(values);
  for (const float p : {0.F, 1.F}) {
    const Function dropouts[] = {OF_X(dropout(x, p)), OF_X(dropout_dim(x, 0, p)),
                                 OF_X(dropout_batch(x, p)), OF_X(block_dropout(x, p))};
    for (const Function& f : dropouts) {
      EXPECT_EQ(value(f(x)), p == 0 ? values : Floats(3, 0));
      EXPECT_THAT(gradient(f, values), Each(1 - p));
    }
    EXPECT_THAT(value(random_bernoulli(g, {100}, p)), Each(p));
  }
  EXPECT_THAT(value(random_uniform(g, {9}, 2, 2)), Each(2));
  EXPECT_THAT(value(random_normal(g, {9}, 2, 0)), Each(2));
  for (const Expression& y :
       {noise(x, 0), kmax_pooling(x, 3, 0), kmh_ngram(x, 1), fold_rows(x, 1), cumsum(x, 1),
        max_dim(x, 1), strided_select(x, {}), pick_range(x, 0, 3), sum({x}), max({x}),
        logsumexp({x}), concatenate({x}), sum_dim(x, {})}) {
    EXPECT_EQ(value(y), values) << g.nodes[y.i]->as_dummy_string();
  }
  EXPECT_THAT(value(strided_select(x, {INT_MAX})), ElementsAre(1));
  const Expression one = in({2});
  for (const Expression& y : {softmax(one), sparsemax(one), argmax(one, zero_gradient),
                              inverse(one) * 2, circ_conv(one, one) / 4, hinge(one, 0U) + 1})
    expect_close(value(y), {1});
}

TEST_F(OpEdges, NodesThatDifferInAConstantStayApart) {
  const Expression x = in({0});
  const Expression y = concatenate({x + 1.1F, x + 1.2F, x + 1.3F, elu(x - 99, 2), elu(x - 99, 3),
                                    huber_distance(x, x + 4, 1), huber_distance(x, x + 4, 2)});
  EXPECT_THAT(value(y), ElementsAre(1.1F, 1.2F, 1.3F, -2, -3, 3.5F, 6));
}

const std::string kNoError = "nothing was thrown";

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return kNoError;
}

/// The message begins with the function's name, and holds the other parts.
#define EXPECT_REFUSED(function, arguments, ...)                                             \
  EXPECT_THAT(error_of([&] { g.forward(function arguments); }), StartsWith(#function ": ")); \
  g.revert();                                                                                \
  g.checkpoint();                                                                            \
  EXPECT_ERROR(g.forward(function arguments), __VA_ARGS__);                                  \
  g.revert();                                                                                \
  g.checkpoint()

class OpErrors : public testing::Test {
 protected:
  void SetUp() override { g.checkpoint(); }
  void TearDown() override { EXPECT_EQ(as_scalar(g.forward(sum_elems(m * w))), 12); }

  ComputationGraph g;
  const Expression v = ones(g, {3}), w = ones(g, {4}), m = ones(g, {3, 4}), t = ones(g, {3, 4, 2});
  const Expression two = ones(g, Dim({3}, 2)), five = ones(g, Dim({3}, 5));
};

TEST_F(OpErrors, AnIndexOutOfRangeGivesTheIndexAndTheSize) {
  ParameterCollection model;
  const LookupParameter table = model.add_lookup_parameters(3, {2});
  const unsigned index = 7;
  const Indices list = {0, 7, 0, 0};
  const std::vector<Indices> lists = {list};
  const std::string message = "7 is out of range for size 3";
  EXPECT_REFUSED(lookup, (g, table, index), message);
  EXPECT_REFUSED(const_lookup, (g, table, &list), message);
  EXPECT_REFUSED(one_hot, (g, 3, list), message);
  EXPECT_REFUSED(input, (g, {3}, list, Floats(4)), message);
  EXPECT_REFUSED(pick, (v, &index), message);
  EXPECT_REFUSED(select_rows, (m, &list), message);
  EXPECT_REFUSED(select_cols, (m, list), "7 is out of range for size 4");
  EXPECT_REFUSED(pick_batch_elem, (two, index), "7 is out of range for size 2");
  EXPECT_REFUSED(pick_batch_elems, (five, list), "7 is out of range for size 5");
  EXPECT_REFUSED(pick_range, (v, 1, 7), "1 to 7", "size 3");
  EXPECT_REFUSED(strided_select, (v, {1}, {1}, {7}), "1 to 7", "size 3");
  EXPECT_REFUSED(pickneglogsoftmax, (v, &list), message);
  EXPECT_REFUSED(log_softmax, (v, list), message);
  EXPECT_REFUSED(sparsemax_loss, (v, &list), message);
  EXPECT_REFUSED(hinge, (v, &index), message);
  EXPECT_REFUSED(hinge_dim, (m, list), message);
  EXPECT_REFUSED(hinge_dim, (m, &list), message);
  EXPECT_REFUSED(hinge_dim, (m, &lists), message);
}

TEST_F(OpErrors, ShapesThatDoNotFitAreNamed) {
  EXPECT_REFUSED(operator+, (v, w), "{3}", "{4}");
  EXPECT_REFUSED(cmult, (two, five), "{3X2}", "{3X5}");
  EXPECT_REFUSED(operator*, (m, v), "{3,4}", "{3}");
  EXPECT_REFUSED(affine_transform, ({w, m, w}), "{4}", "{3}");
  EXPECT_REFUSED(sum, ({v, w}), "{3}", "{4}");
  EXPECT_REFUSED(max, ({v, v, w}), "{3}", "{4}");
  EXPECT_REFUSED(concatenate_cols, ({v, w}), "{3}", "{4}");
  EXPECT_REFUSED(reshape, (m, {5}), "{3,4}", "{5}");
  EXPECT_REFUSED(transpose, (t), "{3,4,2}");
  EXPECT_REFUSED(pickneglogsoftmax, (two, Indices(5)), "{3X2}");
  EXPECT_REFUSED(hinge, (m, 0U), "{3,4}");
  EXPECT_REFUSED(hinge, (two, Indices(5)), "{3X2}");
  EXPECT_REFUSED(hinge_dim, (m, Indices(3)), "3 indices", "4");
  EXPECT_REFUSED(hinge_dim, (two, std::vector<Indices>(5, {0})), "5 lists", "{3X2}");
  EXPECT_REFUSED(sparsemax_loss, (m, Indices{0}), "{3,4}");
  EXPECT_REFUSED(constrained_softmax, (v, w), "{3}", "{4}");
  EXPECT_REFUSED(huber_distance, (v, m), "{3}", "{3,4}");
  EXPECT_REFUSED(binary_log_loss, (two, five), "{3X2}", "{3X5}");
  EXPECT_REFUSED(pairwise_rank_loss, (v, w), "{3}", "{4}");
  EXPECT_REFUSED(poisson_loss, (v, 1U), "{3}");
  EXPECT_REFUSED(inverse, (m), "{3,4}", "square");
  EXPECT_REFUSED(logdet, (t), "{3,4,2}", "square");
  EXPECT_REFUSED(trace_of_product, (m, v), "{3,4}", "{3}");
  EXPECT_REFUSED(circ_conv, (v, w), "{3}", "{4}");
  EXPECT_REFUSED(contract3d_1d, (t, v), "{3,4,2}", "{3}");
  EXPECT_REFUSED(contract3d_1d_1d, (t, ones(g, {2}), v), "{3,4,2}", "{3}");
  EXPECT_REFUSED(layer_norm, (v, v, w), "{3}", "{4}");
  EXPECT_REFUSED(weight_norm, (m, v), "{3}");
  EXPECT_REFUSED(filter1d_narrow, (m, w), "{3,4}", "{4}");
  EXPECT_REFUSED(fold_rows, (m, 2), "{3,4}");
  EXPECT_REFUSED(conv2d, (t, m, {1, 1}), "{3,4,2}", "{3,4}");
  EXPECT_REFUSED(maxpooling2d, (t, {4, 1}, {1, 1}), "{4,1}", "{3,4,2}");
  EXPECT_REFUSED(vanilla_lstm_gates, (w, v, m, m, v), "{3,4}", "{3}");
  EXPECT_REFUSED(vanilla_lstm_c, (v, w), "{1}", "{3}");
  EXPECT_REFUSED(vanilla_lstm_h, (v, v), "{3}", "4 parts");
  EXPECT_REFUSED(reparameterized_normal, (v, w), "{3}", "{4}");
  EXPECT_REFUSED(zeros, (g, {1U << 16, 1U << 16}), "{65536,65536}");
}

TEST_F(OpErrors, ShapesAreThoseThatWerePassed) {
  const Expression two_cubes = ones(g, Dim({3, 4, 3}, 2));
  g.checkpoint();
  EXPECT_REFUSED(pickneglogsoftmax, (m, Indices(3)), "{3,4} ");
  EXPECT_REFUSED(pick, (two, Indices(5)), "5 indices", "{3X2}");
  EXPECT_REFUSED(contract3d_1d, (two_cubes, five), "{3,4,3X2}", "{3X5}");
  EXPECT_REFUSED(contract3d_1d_1d, (two_cubes, v, ones(g, Dim({4}, 5))), "{3,4,3X2}", "{4X5}");
  EXPECT_REFUSED(filter1d_narrow, (ones(g, Dim({3, 4}, 5)), two_cubes), "{3,4X5}", "{3,4,3X2}");
  EXPECT_REFUSED(vanilla_lstm_h, (two, ones(g, Dim({12}, 5))), "{3X2}", "{12X5}");
  EXPECT_REFUSED(vanilla_lstm_c, (v, ones(g, {8})), "{3}", "{8}");
  EXPECT_REFUSED(affine_transform, ({two, m, ones(g, Dim({4}, 5))}), "{3X2}", "{4X5}");
}

TEST_F(OpErrors, SettingsOutOfRangeAreNamed) {
  EXPECT_REFUSED(std_dim, (m, {2}), "no axis 2");
  EXPECT_REFUSED(cumsum, (m, 40), "no axis 40");
  EXPECT_REFUSED(max_dim, (m, 40), "no axis 40");
  EXPECT_REFUSED(softmax, (m, 2), "no axis 2");
  EXPECT_REFUSED(dropout_dim, (m, 2, 0.5F), "no axis 2");
  EXPECT_REFUSED(hinge_dim, (m, Indices(4), 2), "axis 2");
  EXPECT_REFUSED(moment_elems, (m, 0), "order");
  EXPECT_REFUSED(kmax_pooling, (m, 5), "5", "{3,4}");
  EXPECT_REFUSED(kmh_ngram, (m, 5), "5", "{3,4}");
  EXPECT_REFUSED(fold_rows, (m, 0), "groups of 0");
  EXPECT_REFUSED(strided_select, (m, {0}), "step is 0");
  EXPECT_REFUSED(strided_select, (m, {1}, {-1}), "start is -1");
  EXPECT_REFUSED(strided_select, (m, {1, 1, 1, 1}), "4 steps");
  EXPECT_REFUSED(huber_distance, (v, v, -1), "-1");
  EXPECT_REFUSED(max, (Expressions()), "no arguments");
  EXPECT_REFUSED(average, (Expressions()), "no arguments");
  EXPECT_REFUSED(log_softmax, (v, {}), "no indices");
  EXPECT_REFUSED(noise, (v, -1), "-1");
  EXPECT_REFUSED(random_normal, (g, {3}, 0, -1), "-1");
  EXPECT_REFUSED(random_truncated_normal, (g, {3}, 0, NAN), "nan");
  EXPECT_REFUSED(random_gumbel, (g, {3}, 0, -1), "-1");
  EXPECT_REFUSED(random_bernoulli, (g, {3}, 1.5F), "1.5");
  EXPECT_REFUSED(random_uniform, (g, {3}, 1, 0), "random_uniform");
  EXPECT_REFUSED(dropout, (v, 1.5F), "1.5");
  EXPECT_REFUSED(gumbel_softmax, (v, 0), "temperature");
  EXPECT_REFUSED(vanilla_lstm_gates, (v, v, v, v, v, -1), "-1");
}

TEST_F(OpErrors, EveryOpRefusesAStaleArgument) {
  for (const OpCase& op : op_cases(4, 3)) {
    ParameterCollection model;
    const Arguments arguments(op, batch_patterns(op)[0], model, 1);
    for (size_t i = 0; i < op.arguments.size() && op.text.find(".i") == std::string::npos; ++i) {
      Expressions xs = arguments.in(g);
      {
        ComputationGraph gone;
        xs[i] = arguments.in(gone)[i];
      }
      EXPECT_ERROR(op.build(g, xs, 4, 3), "stale") << op.text << ", argument " << i;
    }
  }
}

// The first argument gets its shape from a pointer, which changes after the graph is built.
TEST(OpShapes, EveryOpFollowsANewShapeOrThrows) {
  const NoiseSeed seed(3);
  size_t followed = 0;
  for (const OpCase& op : op_cases(4, 3)) {
    // These rows themselves read a size, or name the minibatch.
    if (op.text.find("dominant") != std::string::npos || op.needs_batch) continue;
    const Dim first = op.arguments[0];
    Dim wider = first;
    wider.d[0] += 2;
    Dim turned = first;
    std::reverse(turned.d, turned.d + turned.nd);
    Dim batched = first;
    batched.bd = kBatch;
    for (const Dim& later : {wider, turned, batched}) {
      SCOPED_TRACE(testing::Message() << op.text << " on " << later);
      ParameterCollection model;
      const Arguments arguments(op, 0, model, 1);
      const auto build = [&](ComputationGraph& g, const Dim* dim) {
        Expressions xs = arguments.in(g);
        xs[0] = random_uniform(g, dim, op.low, op.high, seed);
        return op.build(g, xs, 4, 3);
      };
      ComputationGraph g;
      Dim dim = first;
      const Expression y = build(g, &dim);
      g.forward(y);
      dim = later;
      if (error_of([&] { g.forward(y); }) != kNoError) {
        // Only products and the losses of columns fix which of their arguments have a minibatch.
        const auto names = {"x[0] * x[1]",        "affine",   "matmul",    "attention",
                            "vanilla_lstm_gates", "contract", "hinge_dim", "cross_entropy"};
        const bool fixed =
            std::ranges::any_of(names, [&](const char* name) { return op.text.starts_with(name); });
        EXPECT_TRUE(later.bd == 1 || fixed);
        continue;
      }
      ComputationGraph fresh;
      Expression again;
      if (error_of([&] { again = build(fresh, &later); }) != kNoError) {
        ADD_FAILURE() << "it ran on a shape that it refuses when built";
        continue;
      }
      const Tensor& expected = again.value();
      ASSERT_EQ(y.dim(), expected.d);
      const std::vector<float> wanted = as_vector(expected);
      expect_close(as_vector(y.value()), {wanted.begin(), wanted.end()});
      ++followed;
    }
  }
  EXPECT_GT(followed, 300U);
}

TEST_F(OpEdges, NewInputsAndIndicesReachWhatWasComputedFromThem) {
  ParameterCollection model;
  const LookupParameter table =
      model.add_lookup_parameters(2, {2}, ParameterInitFromVector({1, 2, 3, 4}));
  const Expression x = in({1, 10});
  const Expression row = lookup(*x.pg, table, 0);
  const Expression picked = pick(cmult(x, row), 0);
  // Often enough for the graph to be replayed.
  for (unsigned step = 1; step < 8; ++step) {
    set_input(x, {1.F * step, 10.F * step});
    set_indices(row, {step % 2});
    set_indices(picked, {1});
    EXPECT_EQ(as_scalar(picked.value()), 10.F * step * (step % 2 == 0 ? 2 : 4));
  }
  EXPECT_ERROR(set_input(x, {1}), "set_input: there are 1 numbers");
  EXPECT_ERROR(set_input(row, {1, 2}), "give an input");
  EXPECT_ERROR(set_indices(row, {2}), "out of range");
  EXPECT_ERROR(set_indices(x, {0, 0}), "give a lookup or a pick");
  EXPECT_EQ(as_scalar(picked.value()), 280);
}

}  // namespace
}  // namespace dynet::test
