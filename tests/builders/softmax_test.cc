#include <cmath>
#include <memory>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <dynet/hsm-builder.h>

#include "support/errors.h"
#include "support/files.h"

namespace dynet {
namespace {

constexpr unsigned kWords = 7;

struct EverySoftmax : testing::TestWithParam<std::string> {
  EverySoftmax() {
    if (GetParam() == "standard") {
      builder = std::make_unique<StandardSoftmaxBuilder>(2, kWords, model);
    } else if (GetParam() == "factored") {
      builder = std::make_unique<ClassFactoredSoftmaxBuilder>(2, TEST_DATA_DIR "/word_classes.txt",
                                                              words, model);
    } else {
      builder = std::make_unique<HierarchicalSoftmaxBuilder>(2, TEST_DATA_DIR "/word_paths.txt",
                                                             words, model);
    }
    builder->new_graph(cg);
  }

  ParameterCollection model;
  Dict words;
  std::unique_ptr<SoftmaxBuilder> builder;
  ComputationGraph cg;
  Expression batch = input(cg, Dim({2}, 3), {0.5F, -1.F, 2.F, 0.F, -1.F, 1.F});
  Expression rep = pick_batch_elem(batch, 0U);
};
INSTANTIATE_TEST_SUITE_P(, EverySoftmax, testing::Values("standard", "factored", "hierarchical"));

TEST_P(EverySoftmax, LossesAreOneDistribution) {
  const std::vector<float> log_p = as_vector(builder->full_log_distribution(batch).value());
  ASSERT_EQ(log_p.size(), 3 * kWords);
  EXPECT_THAT(as_vector(log_softmax(builder->full_logits(batch)).value()),
              testing::Pointwise(testing::FloatNear(1e-5), log_p));
  for (unsigned word = 0; word < kWords; ++word) {
    EXPECT_NEAR(as_scalar(builder->neg_log_softmax(rep, word).value()), -log_p[word], 1e-5);
    const std::vector<unsigned> labels = {word, (word + 2) % kWords, (word + 3) % kWords};
    const std::vector<float> losses = as_vector(builder->neg_log_softmax(batch, labels).value());
    for (unsigned i = 0; i < 3; ++i) EXPECT_NEAR(losses[i], -log_p[i * kWords + labels[i]], 1e-5);
  }
}

TEST_P(EverySoftmax, SamplesFollowIt) {
  constexpr int kDraws = 2000;
  reset_rng(1);
  std::vector<float> shares(kWords);
  for (int i = 0; i < kDraws; ++i) shares.at(builder->sample(rep)) += 1.F / kDraws;
  EXPECT_THAT(shares, testing::Pointwise(testing::FloatNear(0.04),
                                         as_vector(softmax(builder->full_logits(rep)).value())));
}

TEST_P(EverySoftmax, GetsNoGradientWithoutUpdate) {
  for (const bool update : {false, true}) {
    builder->new_graph(cg, update);
    const Expression loss = builder->neg_log_softmax(rep, 0);
    cg.forward(loss);
    cg.backward(loss);
    EXPECT_EQ(model.gradient_l2_norm() > 0, update);
  }
}

TEST_P(EverySoftmax, RejectsBadLabels) {
  EXPECT_ERROR(builder->neg_log_softmax(rep, 9).value(), "9", "7");
  EXPECT_ERROR(builder->neg_log_softmax(batch, {1, 2}).value(), "2", "X3}");
  EXPECT_ERROR(builder->sample(batch), "one vector at a time");
}

TEST_P(EverySoftmax, DrawsNothingFromNan) {
  EXPECT_ERROR(builder->sample(input(cg, {2}, {NAN, 1})), "sample", "NaN");
}

TEST_P(EverySoftmax, FollowsAMinibatchThatShrinks) {
  std::vector<unsigned> examples = {0, 1, 2};
  const Expression log_p = builder->full_log_distribution(pick_batch_elems(batch, &examples));
  examples = {1};
  EXPECT_EQ(cg.forward(log_p).d, Dim({kWords}));
}

TEST_P(EverySoftmax, OutlivesItsGraph) {
  auto gone = std::make_unique<ComputationGraph>();
  builder->new_graph(*gone);
  const Expression old = ones(*gone, {2});
  gone.reset();
  EXPECT_ERROR(builder->neg_log_softmax(old, 0), "stale");
}

/// Matches an expression's values.
auto holds(const std::vector<float>& wanted) {
  return testing::ResultOf([](const Expression& x) { return as_vector(x.value()); },
                           testing::Pointwise(testing::FloatNear(1e-5), wanted));
}

TEST(StandardSoftmax, TakesGivenWeights) {
  ParameterCollection model;
  const Parameter w = model.add_parameters({2, 1}, ParameterInitFromVector({1, 2}));
  StandardSoftmaxBuilder builder(w, model.add_parameters({2}, ParameterInitConst(10)));
  EXPECT_EQ(builder.get_parameter_collection().parameters_list(), model.parameters_list());
  ComputationGraph cg;
  builder.new_graph(cg);
  EXPECT_THAT(builder.full_logits(input(cg, 3.F)), holds({13, 16}));
}

TEST(FactoredSoftmax, AWordsProbabilityIsThatOfItsClassTimesThatWithinIt) {
  ParameterCollection model;
  Dict words;
  ClassFactoredSoftmaxBuilder builder(2, TEST_DATA_DIR "/word_classes.txt", words, model);
  ComputationGraph cg;
  builder.new_graph(cg);
  const Expression rep = input(cg, {2}, {0.5F, -1.F});
  std::vector<Expression> classes(3);
  for (unsigned i = 0; i < classes.size(); ++i) {
    classes[i] =
        pick(builder.class_log_distribution(rep), i) + builder.subclass_log_distribution(rep, i);
  }
  EXPECT_THAT(concatenate(classes), holds(as_vector(builder.full_log_distribution(rep).value())));
  EXPECT_ERROR(builder.subclass_logits(rep, 3), "class 3", "3 classes");
}

TEST(Cluster, ChoosesBetweenTwoByALogisticUnit) {
  Cluster root;
  Cluster& leaf = *root.add_child(4)->add_child(7);
  for (const unsigned word : {8, 9}) leaf.add_word(word);
  EXPECT_EQ(leaf.toString(), "4 7");
  ParameterCollection model;
  root.initialize(1, model);
  ASSERT_EQ(model.size(), 2U);
  TensorTools::set_elements(model.parameters_list()[0]->values, {2});
  TensorTools::set_elements(model.parameters_list()[1]->values, {-1});

  ComputationGraph cg;
  EXPECT_THAT(concatenate({leaf.get_weights(cg), leaf.get_bias(cg)}), holds({2, -1}));
  EXPECT_EQ(leaf.sample(input(cg, 50.F), cg), 0U);
  EXPECT_EQ(leaf.sample(input(cg, -50.F), cg), 1U);
  for (const bool update : {false, true}) {
    root.new_graph(cg, update);
    const Expression loss = leaf.neg_log_softmax(input(cg, 2.F), 1, cg);
    EXPECT_THAT(loss, holds({std::log1p(std::exp(3.F))}));
    cg.backward(loss);
    EXPECT_EQ(model.gradient_l2_norm() > 0, update);
  }
}

struct ClusterFile : testing::Test {
  HierarchicalSoftmaxBuilder read(const std::string& text) {
    return {2, scratch.write("clusters", text), words, model};
  }

  test::ScratchFolder scratch;
  ParameterCollection model;
  Dict words;
};

TEST_F(ClusterFile, ReadsAsPeopleSaveIt) {
  words.convert("absent");
  HierarchicalSoftmaxBuilder builder = read(
      "\xEF\xBB\xBF"
      "0\ta\t5\r\n\r\n0  b\r\n1 1\tc");
  EXPECT_THAT(words.get_words(), testing::ElementsAre("absent", "a", "b", "c"));
  ComputationGraph cg;
  builder.new_graph(cg);
  const std::vector<float> quarters = {0, 0.25, 0.25, 0.5};
  EXPECT_THAT(as_vector(exp(builder.full_log_distribution(zeros(cg, {2}))).value()),
              testing::Pointwise(testing::FloatNear(1e-6), quarters));
  EXPECT_ERROR(builder.neg_log_softmax(zeros(cg, {2}), 0), "word 0", "no cluster");
}

TEST_F(ClusterFile, FreezingACopyLeavesTheOriginalTraining) {
  HierarchicalSoftmaxBuilder training = read("0\ta\n1\tb\n");
  HierarchicalSoftmaxBuilder frozen = training;
  ComputationGraph cg;
  training.new_graph(cg);
  frozen.new_graph(cg, /*update=*/false);
  const Expression loss = training.neg_log_softmax(ones(cg, {2}), 0);
  cg.forward(loss);
  cg.backward(loss);
  EXPECT_GT(model.gradient_l2_norm(), 0);
}

TEST_F(ClusterFile, NewWeightsAreInTheBuildersCollection) {
  HierarchicalSoftmaxBuilder builder = read("0\ta\n1\tb\n");
  ParameterCollection other;
  builder.initialize(other);
  EXPECT_EQ(builder.get_parameter_collection().parameters_list(), other.parameters_list());
}

TEST_F(ClusterFile, AFaultNamesTheLineAndChangesNothing) {
  EXPECT_ERROR(read("0\ta\n1\n"), "clusters", "line 2");
  EXPECT_ERROR(read("0\ta\n1\ta\n"), "line 2", "twice");
  EXPECT_ERROR(read("0\ta\n0 1\tb\n"), "line 2", "both words and clusters");
  EXPECT_ERROR(read("0 1\ta\n0\tb\n"), "line 2", "both words and clusters");
  EXPECT_ERROR(read("\n"), "no words");
  std::string deep;
  for (int i = 0; i < 300; ++i) deep += "0 ";
  EXPECT_ERROR(read(deep + "\ta"), "the limit is 256");
  EXPECT_EQ(words.size(), 0U);
  EXPECT_EQ(model.parameter_count(), 0U);
  words.freeze();
  EXPECT_ERROR(read("0\ta\n"), "\"a\"", "frozen");
}

}  // namespace
}  // namespace dynet
