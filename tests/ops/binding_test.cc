// Arguments that may be passed by value or by pointer.

#include <cmath>

#include <gmock/gmock.h>

#include "dynet_lite/params/init.h"
#include "ops/cases.h"
#include "support/errors.h"

namespace dynet::test {
namespace {

using testing::ElementsAre;
using Indices = std::vector<unsigned>;

class Binding : public testing::Test {
 protected:
  std::vector<float> run(const Expression& y) { return as_vector(g.forward(y)); }

  ParameterCollection model;
  LookupParameter table = model.add_lookup_parameters(2, {1}, ParameterInitFromVector({7, 8}));
  ComputationGraph g;
  const Expression x = input(g, {2}, {7, 8});
};

TEST_F(Binding, ALiteralZeroIsAValue) {
  for (const Expression& y : {input(g, 0), input(g, {1}, {0}), Expression(&g, g.add_input(0)),
                              Expression(&g, g.add_input({1}, {0}))})
    EXPECT_THAT(run(y), ElementsAre(0));
  EXPECT_THAT(run(input(g, {2}, {1}, {0})), ElementsAre(0, 0));
  EXPECT_THAT(run(Expression(&g, g.add_input({2}, {1}, {0}))), ElementsAre(0, 0));
  EXPECT_THAT(run(input(g, 3.F, nullptr)), ElementsAre(3));
  EXPECT_EQ(model.add_parameters({3}, 0).dim(), Dim({3}));
}

TEST_F(Binding, ALiteralZeroIsAnIndex) {
  const Expression batch = reshape(x, Dim({1}, 2));
  for (const Expression& y :
       {pick(x, 0), select_rows(x, {0}), select_cols(transpose(x), {0}), pick_batch_elem(batch, 0),
        pick_batch_elems(batch, {0}), lookup(g, table, 0), const_lookup(g, table, 0),
        Expression(&g, g.add_lookup(table, 0)), Expression(&g, g.add_const_lookup(table, 0))})
    EXPECT_THAT(run(y), ElementsAre(7));
  EXPECT_THAT(run(pick(x, {0, 0})), ElementsAre(7, 7));
  EXPECT_THAT(run(hinge(x, 0)), ElementsAre(2));
  EXPECT_THAT(run(hinge_dim(x, {0})), ElementsAre(2));
  EXPECT_THAT(run(sparsemax_loss(x, {0})), ElementsAre(1));
  expect_close(run(pickneglogsoftmax(x, 0)), {std::log1p(std::exp(1.0))});
  expect_close(run(poisson_loss(pick(x, 0), 0)), {std::exp(7.0)});
}

TEST_F(Binding, LabelsThatShrinkToOneGiveOneLoss) {
  Indices labels = {0, 1, 0, 1};
  const Expression loss = sum_batches(pickneglogsoftmax(zeros(g, {2}), &labels));
  const Expression margins = sum_batches(hinge(x, &labels));
  const Expression rows = sum_batches(hinge_dim(x + lookup(g, table, &labels), Indices{0}));
  expect_close(run(loss), {4 * std::log(2.0)});
  EXPECT_THAT(run(rows), ElementsAre(8));
  labels = {0};
  expect_close(run(loss), {std::log(2.0)});
  EXPECT_THAT(run(margins), ElementsAre(2));
  EXPECT_THAT(run(rows), ElementsAre(2));
  labels = {0, 1, 1};
  expect_close(run(loss), {3 * std::log(2.0)});
}

TEST_F(Binding, RowsThatShrinkToOneAreNotBroadcast) {
  Indices rows = {0, 1};
  const Expression distance = squared_distance(select_rows(x, &rows), x);
  EXPECT_THAT(run(distance), ElementsAre(0));
  rows = {0};
  EXPECT_ERROR(run(distance), "squared_distance", "{1}", "{2}");
}

TEST_F(Binding, ARefusedOpKeepsNoPointer) {
  const Expression batch = ones(g, Dim({2}, 2));
  Indices labels = {0, 0, 0};
  const unsigned count = 0;
  const size_t nodes = g.nodes.size();
  EXPECT_ERROR(pick(batch, &labels), "pick");
  EXPECT_ERROR(hinge(batch, &labels), "hinge");
  EXPECT_ERROR(pickneglogsoftmax(batch, &labels), "pickneglogsoftmax");
  EXPECT_ERROR(poisson_loss(batch, &count), "poisson_loss");
  EXPECT_EQ(g.nodes.size(), nodes);
  labels = {9};
  EXPECT_THAT(run(-x), ElementsAre(-7, -8));
}

TEST_F(Binding, ARefusedOpLeavesNoNodeAndAllOfAnOpsNodesHaveItsName) {
  const Expression three = ones(g, {3});
  const size_t nodes = g.nodes.size();
  EXPECT_ERROR(layer_norm(x, x, three), "layer_norm: ");
  EXPECT_EQ(g.nodes.size(), nodes);
  l2_norm(x);
  for (size_t node = nodes; node < g.nodes.size(); ++node)
    EXPECT_THAT(g.nodes[node]->as_dummy_string(), testing::StartsWith("l2_norm("));
}

TEST_F(Binding, AnAffineTransformOfOneColumnIsAVector) {
  Indices columns = {0};
  const Expression m = ones(g, {2, 2});
  const Parameter bias = model.add_parameters({2}, ParameterInitFromVector({7, 8}));
  const Expression y = affine_transform({parameter(g, bias), m, select_cols(m, &columns)});
  EXPECT_EQ(y.dim(), Dim({2}));
  EXPECT_THAT(run(y), ElementsAre(9, 10));
  columns = {0, 1};
  EXPECT_EQ(g.forward(y).d, Dim({2, 2}));
}

}  // namespace
}  // namespace dynet::test
