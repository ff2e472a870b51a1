// Index expressions, and the forms in which an op takes indices.

#include "dynet_lite/indices.h"

#include <cmath>
#include <functional>
#include <set>

#include <gmock/gmock.h>

#include "dynet_lite/params/init.h"
#include "ops/cases.h"
#include "support/errors.h"

namespace dynet::test {
namespace {

using testing::ElementsAre;

class IndexExpressions : public testing::Test {
 protected:
  std::vector<float> run(const Expression& y) { return as_vector(g.forward(y)); }

  ParameterCollection model;
  LookupParameter table =
      model.add_lookup_parameters(3, {2}, ParameterInitFromVector({10, 11, 20, 21, 30, 31}));
  ComputationGraph g;
  std::vector<float> numbers = {0, 5, 1, 9, 2, 3};
  const Expression scores = input(g, Dim({3}, 2), &numbers);
  const Expression best = argmax_index(scores);
};

TEST_F(IndexExpressions, FeedEveryOpThatTakesAnIndex) {
  EXPECT_TRUE(best.holds_indices());
  EXPECT_EQ(best.dim(), Dim({1}, 2));
  EXPECT_THAT(as_indices(best), ElementsAre(1, 0));
  EXPECT_THAT(run(best), ElementsAre(1, 0));
  EXPECT_THAT(run(to_float(best) + 0.5F), ElementsAre(1.5, 0.5));
  EXPECT_THAT(run(lookup(g, table, best)), ElementsAre(20, 21, 10, 11));
  EXPECT_THAT(run(pick(scores, best)), ElementsAre(5, 9));
  EXPECT_THAT(run(select_rows(scores, best)), ElementsAre(5, 9));
  EXPECT_THAT(run(one_hot(g, 3, best)), ElementsAre(0, 1, 0, 1, 0, 0));
  EXPECT_THAT(run(hinge(scores, best, 5)), ElementsAre(1, 0));
  EXPECT_THAT(run(pick_batch_elems(scores, reshape(best, {2}))), ElementsAre(9, 2, 3, 0, 5, 1));
  expect_close(run(pickneglogsoftmax(scores, best)),
               {std::log(1 + std::exp(-5.0) + std::exp(-4.0)),
                std::log(1 + std::exp(-7.0) + std::exp(-6.0))});
}

TEST_F(IndexExpressions, FollowTheirInputsAndSendTheGradientToTheChosenRows) {
  const Expression loss = sum_batches(sum_elems(lookup(g, table, best)));
  EXPECT_THAT(run(loss), ElementsAre(62));
  numbers = {0, 0, 1, 0, 0, 1};
  EXPECT_THAT(run(loss), ElementsAre(122));
  g.backward(loss);
  EXPECT_THAT(as_vector(table.get_storage().all_grads), ElementsAre(0, 0, 0, 0, 2, 2));
  EXPECT_THAT(as_vector(scores.gradient()), testing::Each(0));
}

TEST_F(IndexExpressions, AListLooksUpASequence) {
  const Expression by_column = argmax_index(reshape(scores, {3, 2}));
  const Expression sequence = lookup(g, table, by_column);
  EXPECT_EQ(sequence.dim(), Dim({2, 2}));
  EXPECT_THAT(run(sequence), ElementsAre(20, 21, 10, 11));
  std::vector<std::vector<unsigned>> lists;
  const Expression sequences = lookup(g, table, &lists);
  lists = {{2, 0}, {1, 1}};
  EXPECT_THAT(run(sequences), ElementsAre(30, 31, 10, 11, 20, 21, 20, 21));
  EXPECT_EQ(sequences.dim(), Dim({2, 2}, 2));
  EXPECT_ERROR(pick(scores, lists), "pick: ", "are lists");
  EXPECT_ERROR(pickneglogsoftmax(scores, lists), "pickneglogsoftmax: ", "are lists");
  EXPECT_ERROR(pick_batch_elems(scores, best), "pick_batch_elems: ", "reshape");
  lists[1].pop_back();
  EXPECT_ERROR(run(sequences), "lookup: ", "a list has 1");
}

TEST_F(IndexExpressions, AreCheckedAgainstWhatTheyIndex) {
  unsigned row = 2;
  const Expression index = index_input(g, &row);
  const Expression entry = lookup(g, table, index);
  EXPECT_THAT(run(entry), ElementsAre(30, 31));
  row = 3;
  EXPECT_ERROR(run(entry), "lookup: the index 3 is out of range for size 3");
  row = 0;
  const Expression narrow = pick(input(g, {2}, {7, 8}), best);
  EXPECT_THAT(run(narrow), ElementsAre(8, 7));
  numbers[2] = 6;
  EXPECT_ERROR(run(narrow), "pick: the index 2 is out of range for size 2");
}

TEST_F(IndexExpressions, AreNotFloats) {
  EXPECT_ERROR(tanh(best), "tanh: ", "holds indices", "to_float");
  EXPECT_ERROR(scores * best, "operator*: ");
  EXPECT_ERROR(layer_norm(best, best, best), "layer_norm: ", "holds indices");
  EXPECT_ERROR(g.backward(best), "backward: ", "holds indices");
  EXPECT_ERROR(pick(scores, scores), "pick: ", "holds floats", "argmax_index");
  EXPECT_ERROR(as_indices(scores), "as_indices: ", "holds floats");
  ComputationGraph other;
  EXPECT_ERROR(lookup(other, table, best), "lookup: ", "another graph");
  const Expression large = index_input(g, 16777217);
  EXPECT_THAT(as_indices(large), ElementsAre(16777217));
  EXPECT_ERROR(large.value(), "as_indices");
}

TEST_F(IndexExpressions, NoChoiceIsMadeAmongUndefinedScores) {
  numbers[4] = NAN;
  EXPECT_ERROR(run(best), "argmax_index: ", "nan");
  numbers[4] = 0;
  const Expression drawn = random_categorical_index(constant(g, {3}, -INFINITY));
  EXPECT_ERROR(run(drawn), "random_categorical_index: ");
}

TEST_F(IndexExpressions, ADrawFollowsTheSoftmaxAndAgreesWithItsOneHotForm) {
  constexpr unsigned kDraws = 20000;
  const Expression logits = log(input(g, {3}, {0.2F, 0, 0.8F})) + zeros(g, Dim({3}, kDraws));
  const Expression drawn = one_hot(g, 3, random_categorical_index(logits, NoiseSeed(4)));
  EXPECT_EQ(run(drawn), run(random_categorical(logits, NoiseSeed(4))));
  const std::vector<float> shares = run(mean_batches(drawn));
  EXPECT_NEAR(shares[0], 0.2, 4 * std::sqrt(0.2 * 0.8 / kDraws));
  EXPECT_EQ(shares[1], 0);
}

TEST_F(IndexExpressions, AnOpTakesIndicesInEveryFormThatAVectorOrANumberDoes) {
  const Expression x = input(g, {3}, {7, 8, 9});
  const std::set<unsigned> ends = {0, 2};
  EXPECT_THAT(run(select_rows(x, {ends.begin(), ends.end()})), ElementsAre(7, 9));
  EXPECT_THAT(run(pick(x, size_t{2})), ElementsAre(9));
  EXPECT_THAT(run(pick(x, std::cref(*ends.begin()))), ElementsAre(7));
  EXPECT_THAT(run(select_rows(x, {{0, 1}, {2, 2}})), ElementsAre(7, 8, 9, 9));
}

}  // namespace
}  // namespace dynet::test
