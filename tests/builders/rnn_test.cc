#include <algorithm>
#include <cmath>
#include <fstream>
#include <iterator>
#include <memory>
#include <sstream>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "builders/scenarios.h"
#include "support/errors.h"

namespace dynet {
namespace {

using testing::Each;
using testing::FloatNear;
using testing::Pointwise;

std::vector<float> values(const Expression& x) { return as_vector(x.value()); }
auto near(const Expression& x) { return Pointwise(FloatNear(1e-5), values(x)); }

TEST(Builders, AgreeWithDyNetOnNamesShapesOutputsAndGradients) {
  std::ifstream expected(TEST_DATA_DIR "/builders.expected");
  std::string line;
  for (const auto& [name, numbers] : test::run_scenarios<DeepLSTMBuilder>()) {
    ASSERT_TRUE(std::getline(expected, line)) << name;
    std::istringstream fields(line);
    std::string expected_name;
    fields >> expected_name;
    ASSERT_EQ(name, expected_name);
    const std::vector<float> wanted(std::istream_iterator<float>(fields), {});
    EXPECT_THAT(numbers, Pointwise(FloatNear(2e-5), wanted)) << name;
  }
  EXPECT_FALSE(std::getline(expected, line)) << line;
}

template <class Builder>
struct EveryRnn : testing::Test {
  EveryRnn() { begin(rnn); }

  void begin(RNNBuilder& builder, bool update = true) {
    builder.new_graph(cg, update);
    builder.start_new_sequence();
  }

  ParameterCollection model;
  Builder rnn{2, 2, 3, model};
  ComputationGraph cg;
  Expression x = input(cg, {2}, {0.5F, -1.F});
  Expression y = input(cg, {2}, {2.F, 0.25F});
};
using Rnns =
    testing::Types<SimpleRNNBuilder, GRUBuilder, VanillaLSTMBuilder, SparseLSTMBuilder,
                   CompactVanillaLSTMBuilder, CoupledLSTMBuilder, FastLSTMBuilder, DeepLSTMBuilder>;
TYPED_TEST_SUITE(EveryRnn, Rnns, );

TYPED_TEST(EveryRnn, BranchesAndRewinds) {
  RNNBuilder& rnn = this->rnn;
  rnn.add_input(this->x);
  const Expression second = rnn.add_input(this->y);
  rnn.add_input(this->x);
  EXPECT_THAT(values(rnn.add_input(0, this->y)), near(second));
  EXPECT_EQ(rnn.state(), 3);
  EXPECT_EQ(rnn.get_head(3), 0);
  rnn.rewind_one_step();
  EXPECT_THAT(values(rnn.back()), near(rnn.get_h(0).back()));
  EXPECT_THAT(values(rnn.add_input(this->y)), near(second));
}

TYPED_TEST(EveryRnn, GivesItsLastStateAndItsCollection) {
  RNNBuilder& rnn = this->rnn;
  rnn.add_input(this->x);
  rnn.add_input(this->y);
  EXPECT_THAT(values(concatenate(rnn.final_h())), near(concatenate(rnn.get_h(1))));
  EXPECT_EQ(rnn.get_parameter_collection().parameters_list(), this->model.parameters_list());
}

TYPED_TEST(EveryRnn, SetsAStateAndKeepsTheRestOfPrev) {
  RNNBuilder& rnn = this->rnn;
  rnn.add_input(this->x);
  const Expression second = rnn.add_input(this->y);
  const std::vector<Expression> state = rnn.get_s(0);
  ASSERT_EQ(state.size(), rnn.num_h0_components());

  rnn.set_s(-1, state);
  EXPECT_THAT(values(rnn.add_input(this->y)), near(second));
  rnn.set_h(0, rnn.get_h(0));
  EXPECT_THAT(values(rnn.add_input(this->y)), near(second));
  rnn.set_s(0, {state[0], state[1]});
  EXPECT_THAT(values(rnn.add_input(this->y)), near(second));
  rnn.set_h(-1, rnn.get_h(0));
  EXPECT_EQ(concatenate(rnn.final_s()).dim(), concatenate(state).dim());
}

TYPED_TEST(EveryRnn, CopySharesTheWeights) {
  ParameterCollection other;
  TypeParam twin;
  twin = TypeParam(2, 2, 3, other);
  twin.copy(this->rnn);
  this->begin(twin);
  EXPECT_THAT(values(twin.add_input(this->x)), near(this->rnn.add_input(this->x)));
  EXPECT_EQ(twin.params[1][0].p, this->rnn.params[1][0].p);
  EXPECT_ERROR(twin.copy(TypeParam(1, 2, 3, other)), "copy", "1 layers");
  EXPECT_ERROR(twin.copy(TypeParam(2, 5, 3, other)), "copy", ",5}");
}

TYPED_TEST(EveryRnn, GetsNoGradientWithoutUpdate) {
  this->begin(this->rnn, /*update=*/false);
  const Expression loss = sum_elems(this->rnn.add_input(this->x));
  this->cg.forward(loss);
  this->cg.backward(loss);
  EXPECT_EQ(this->model.gradient_l2_norm(), 0);
}

TYPED_TEST(EveryRnn, DropsEverythingAtRateOneAndNothingOnceDisabled) {
  RNNBuilder& rnn = this->rnn;
  const Expression plain = rnn.add_input(this->x);
  rnn.set_dropout(1);
  EXPECT_THAT(values(rnn.add_input(-1, this->x)), Each(0));
  rnn.disable_dropout();
  EXPECT_THAT(values(rnn.add_input(-1, this->x)), near(plain));
  EXPECT_ERROR(rnn.set_dropout(1.5), "set_dropout", "1.5");
}

TYPED_TEST(EveryRnn, SurvivesMisuse) {
  RNNBuilder& rnn = this->rnn;
  EXPECT_ERROR(rnn.back(), "no output yet");
  EXPECT_ERROR(rnn.rewind_one_step(), "step -1");
  const Expression first = rnn.add_input(this->x);
  EXPECT_ERROR(rnn.add_input(zeros(this->cg, {7})), "{7}");
  EXPECT_ERROR(rnn.add_input(4, this->x), "no step 4");
  EXPECT_ERROR(rnn.set_h(0, {first}), "set_h", "give 2");
  EXPECT_ERROR(rnn.set_s(0, {first}), "set_s", "got 1");
  EXPECT_EQ(rnn.state(), 0);
  rnn.add_input(this->y);
  EXPECT_EQ(rnn.get_head(1), 0);
  EXPECT_ERROR(rnn.start_new_sequence({first}), "initial state has 1");
  EXPECT_EQ(rnn.state(), 1);
  EXPECT_EQ(rnn.get_head(1), 0);
  EXPECT_EQ(rnn.get_h(0).size(), 2U);

  TypeParam fresh(1, 2, 3, this->model);
  EXPECT_ERROR(fresh.start_new_sequence(), "call new_graph");
  fresh.new_graph(this->cg);
  EXPECT_ERROR(fresh.add_input(this->x), "call start_new_sequence");
  EXPECT_ERROR(TypeParam(0, 2, 3, this->model), "0 layers");
}

TYPED_TEST(EveryRnn, ARefusedStepLeavesNoDropoutMasks) {
  RNNBuilder& rnn = this->rnn;
  rnn.set_dropout(0.5);
  EXPECT_ERROR(rnn.add_input(zeros(this->cg, Dim({7}, 5))), "{7");
  EXPECT_EQ(rnn.add_input(this->x).dim().bd, 1U);
}

TYPED_TEST(EveryRnn, GivesEachExampleItsOwnMasksAfterASharedInput) {
  constexpr unsigned kSize = 32;
  ComputationGraph& cg = this->cg;
  TypeParam wide(1, kSize, kSize, this->model);
  wide.set_dropout(0.5);
  wide.new_graph(cg);
  const Expression one = ones(cg, {kSize});
  const Expression two = ones(cg, Dim({kSize}, 2));
  const auto examples_differ = [&] {
    const Expression h = wide.back();
    return values(pick_batch_elem(h, 0)) != values(pick_batch_elem(h, 1));
  };
  wide.start_new_sequence(std::vector(wide.num_h0_components(), two));
  wide.add_input(one);
  EXPECT_TRUE(examples_differ());
  wide.start_new_sequence();
  wide.add_input(one);
  wide.add_input(two);
  EXPECT_TRUE(examples_differ());

  std::vector<unsigned> examples;
  wide.start_new_sequence();
  const Expression last = wide.add_input(pick_batch_elems(one, &examples));
  examples = {0, 0};
  cg.forward(last);
  EXPECT_TRUE(examples_differ());
}

TYPED_TEST(EveryRnn, FollowsAMinibatchThatShrinks) {
  RNNBuilder& rnn = this->rnn;
  std::vector<unsigned> examples = {0, 0, 0};
  rnn.set_dropout(0.5);
  const Expression state = pick_batch_elems(ones(this->cg, {3}), &examples);
  rnn.set_h(-1, {state, state});
  const Expression output = rnn.add_input(pick_batch_elems(this->x, &examples));
  examples = {0};
  EXPECT_EQ(this->cg.forward(output).d.bd, 1U);
}

TYPED_TEST(EveryRnn, DoesNotStretchAnInputOverItsMask) {
  this->rnn.set_dropout(0.5);
  EXPECT_ERROR(this->rnn.add_input(ones(this->cg, {1})), "add_input", "{1}", "2 rows");
}

TYPED_TEST(EveryRnn, OutlivesItsGraph) {
  auto gone = std::make_unique<ComputationGraph>();
  this->rnn.new_graph(*gone);
  this->rnn.start_new_sequence();
  gone.reset();
  this->rnn.set_dropout(0.5);
  EXPECT_ERROR(this->rnn.set_dropout_masks(), "stale");
  EXPECT_ERROR(this->rnn.add_input(this->x), "stale");
}

using Lstm = EveryRnn<VanillaLSTMBuilder>;

TEST_F(Lstm, KeepsOneMaskAnExampleAllAlongASequence) {
  rnn.set_dropout(0.75, 0);
  const Expression batch = ones(cg, Dim({2}, 500));
  const Expression first = rnn.add_input(batch);
  EXPECT_THAT(values(rnn.add_input(-1, batch)), near(first));
  const std::vector<float> mask = values(rnn.masks[0][0]);
  EXPECT_THAT(mask, Each(testing::AnyOf(0, 4)));
  EXPECT_NEAR(std::count(mask.begin(), mask.end(), 4), 250, 60);

  rnn.start_new_sequence();
  rnn.add_input(batch);
  EXPECT_NE(values(rnn.masks[0][0]), mask);
  rnn.start_new_sequence();
  rnn.set_dropout_masks(1);
  rnn.add_input(batch);
  EXPECT_EQ(rnn.masks[0][0].dim(), Dim({2}));
}

TEST_F(Lstm, AnExampleKeepsItsMaskAsTheMinibatchChanges) {
  VanillaLSTMBuilder wide(1, 64, 3, model);
  wide.set_dropout(0.5);
  begin(wide);
  const Expression alone = wide.add_input(-1, ones(cg, {64}));
  const Expression three = wide.add_input(-1, ones(cg, Dim({64}, 3)));
  const Expression two = wide.add_input(-1, ones(cg, Dim({64}, 2)));
  EXPECT_THAT(values(pick_batch_elem(three, 0)), near(alone));
  EXPECT_THAT(values(pick_batch_elems(three, {0, 1})), near(two));
}

TEST_F(Lstm, RefusesAForgetBiasOfNan) {
  EXPECT_ERROR(VanillaLSTMBuilder(1, 2, 3, model, false, NAN), "forget bias", "nan");
}

TEST_F(Lstm, RefusesToCopyAnotherKind) {
  EXPECT_ERROR(rnn.copy(CoupledLSTMBuilder(2, 2, 3, model)), "different kinds");
  EXPECT_ERROR(rnn.copy(VanillaLSTMBuilder(2, 2, 3, model, true)), "layer normalisation");
}

TEST_F(Lstm, WeightNoiseIsFreshAtEachStep) {
  CompactVanillaLSTMBuilder compact(1, 2, 3, model);
  compact.set_weightnoise(0.1);
  begin(compact);
  EXPECT_NE(values(compact.add_input(-1, x)), values(compact.add_input(-1, x)));
  EXPECT_ERROR(compact.set_weightnoise(-1), "set_weightnoise", "-1");
}

TEST_F(Lstm, SparsityMasksTheSmallestWeights) {
  SparseLSTMBuilder sparse(1, 1, 1, model);
  sparse.params[0][0].set_value({1, -8, 3, -2});
  sparse.params[0][1].set_value({7, 4, -6, 5});
  sparse.set_sparsity(0.5);
  begin(sparse);
  EXPECT_THAT(values(sparse.param_vars[0][0]), testing::ElementsAre(0, -8, 0, 0));
  EXPECT_THAT(values(sparse.param_vars[0][1]), testing::ElementsAre(7, 0, -6, 5));
  EXPECT_ERROR(sparse.set_sparsity(50), "from 0 to 1");
}

/// A user's own cell: the sum of the inputs so far.
struct RunningSum : RNNBuilder {
  Expression back() const override { return sums[cur]; }
  std::vector<Expression> final_h() const override { return {sums.back()}; }
  std::vector<Expression> final_s() const override { return final_h(); }
  std::vector<Expression> get_h(RNNPointer i) const override { return {sums[i]}; }
  std::vector<Expression> get_s(RNNPointer i) const override { return get_h(i); }
  unsigned num_h0_components() const override { return 1; }
  void copy(const RNNBuilder& /*source*/) override {}
  ParameterCollection& get_parameter_collection() override { return model; }
  void new_graph_impl(ComputationGraph& /*cg*/, bool /*update*/) override {}
  void start_new_sequence_impl(const std::vector<Expression>& /*h0*/) override { sums.clear(); }
  Expression add_input_impl(int prev, const Expression& x) override {
    return sums.emplace_back(prev < 0 ? x : sums[prev] + x);
  }
  Expression set_h_impl(int /*prev*/, const std::vector<Expression>& h) override {
    return sums.emplace_back(h[0]);
  }
  Expression set_s_impl(int prev, const std::vector<Expression>& s) override {
    return set_h_impl(prev, s);
  }

  ParameterCollection model;
  std::vector<Expression> sums;
  using RNNBuilder::dropout_rate;
};

TEST_F(Lstm, ASubclassGetsTheBookkeeping) {
  RunningSum running;
  begin(running);
  running.add_input(x);
  running.add_input(x);
  running.add_input(0, y);
  EXPECT_THAT(values(running.back()), near(x + y));
  running.set_dropout(0.5F);
  running.disable_dropout();
  EXPECT_EQ(running.dropout_rate, 0);
}

template <class Builder, class... Sizes>
void check_tree(Sizes... sizes) {
  ParameterCollection model;
  Builder tree(sizes..., model);
  Builder twin(sizes..., model);
  twin.copy(tree);
  EXPECT_EQ(2 * tree.get_parameter_collection().size(), model.size());
  ComputationGraph cg;
  const Expression x = input(cg, {2}, {0.5F, -1.F});
  for (Builder* builder : {&tree, &twin}) {
    builder->new_graph(cg);
    builder->start_new_sequence();
  }
  tree.add_input(0, {}, x);
  tree.add_input(1, {}, -x);
  twin.set_num_elements(3);
  twin.add_input(2, {}, x);
  EXPECT_ERROR(twin.add_input(0, {2, 1}, x), "child 1", "has not been added");
  twin.add_input(1, {}, -x);
  EXPECT_THAT(values(twin.add_input(0, {2, 1}, x)), near(tree.add_input(2, {0, 1}, x)));
  EXPECT_ERROR(tree.add_input(9, {}, x), "node 9", "set_num_elements");
  EXPECT_ERROR(tree.back(), "back is for sequences");

  tree.set_dropout(1);
  EXPECT_THAT(values(tree.add_input(3, {}, x)), Each(0));
  tree.disable_dropout();
  EXPECT_THAT(values(tree.add_input(4, {}, x)), near(twin.add_input(2, {}, x)));
}

TEST(TreeLstm, TakesNodesInAnyOrderAndCopies) {
  check_tree<NaryTreeLSTMBuilder>(2U, 2U, 2U, 3U);
  check_tree<UnidirectionalTreeLSTMBuilder>(1U, 2U, 2U);
  check_tree<BidirectionalTreeLSTMBuilder>(1U, 2U, 2U);
}

TEST_F(Lstm, AnInitialStateIsTheChildOfEachLeaf) {
  NaryTreeLSTMBuilder tree(1, 1, 2, 3, model);
  begin(tree);
  tree.add_input(0, {}, x);
  const Expression parent = tree.add_input(1, {0}, y);
  EXPECT_ERROR(tree.add_input(2, {0, 1}, x), "2 children", "at most 1");
  tree.start_new_sequence({tree.c[0][0], tree.h[0][0]});
  EXPECT_THAT(values(tree.add_input(0, {}, y)), near(parent));
}

}  // namespace
}  // namespace dynet
