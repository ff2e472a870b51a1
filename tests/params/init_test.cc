#include "dynet_lite/runtime/init.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <gmock/gmock.h>

#include "dynet_lite/devices/gpus.h"
#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/params/collection.h"
#include "support/errors.h"
#include "support/files.h"

namespace dynet {
namespace {

using testing::ElementsAre;

std::vector<float> draw(const Dim& dim, const ParameterInit& init) {
  return as_vector(*ParameterCollection().add_parameters(dim, init).values());
}

float largest_of_many(const Dim& dim, const ParameterInit& init) {
  float largest = 0;
  for (unsigned count = 0; count < 20'000; count += dim.size()) {
    for (const float x : draw(dim, init)) largest = std::max(largest, std::abs(x));
  }
  return largest;
}

double mean_square(const std::vector<float>& x) {
  return std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / x.size();
}

TEST(Initializer, Bounds) {
  EXPECT_NEAR(largest_of_many({100}, ParameterInitGlorot()), 0.173205, 1e-4);
  EXPECT_NEAR(largest_of_many({10, 14}, ParameterInitGlorot(false, 2)), 1, 1e-3);
  EXPECT_NEAR(largest_of_many({12, 500}, ParameterInitGlorot(true)), 0.5, 1e-3);
  EXPECT_NEAR(largest_of_many({2, 3, 7, 9}, ParameterInitGlorot()), 0.25, 1e-3);
  EXPECT_NEAR(largest_of_many({100}, ParameterInitUniform(3)), 3, 1e-2);
  EXPECT_NEAR(largest_of_many({100}, ParameterInitTruncatedNormal(0, 4)), 4, 2e-2);
  EXPECT_ERROR(draw({2}, ParameterInitUniform(1, 0)), "ParameterInitUniform", "swap");
}

TEST(Initializer, Variances) {
  EXPECT_NEAR(mean_square(draw({40'000}, ParameterInitNormal(0, 4))), 4, 0.12);
  EXPECT_NEAR(mean_square(draw({800, 50}, ParameterInitHe())), 0.04, 0.0012);
  EXPECT_NEAR(mean_square(draw({2, 2, 5, 2000}, ParameterInitHe(2))), 0.4, 0.012);
}

TEST(Initializer, HeCountsTheInputsOfFiltersAndOfATablesRows) {
  EXPECT_NEAR(mean_square(draw({100, 2, 400}, ParameterInitHe())), 0.01, 0.0003);
  const auto table = [](unsigned rows, const Dim& dim) {
    ParameterCollection model;
    return as_vector(model.add_lookup_parameters(rows, dim, ParameterInitHe()).p->all_values);
  };
  EXPECT_NEAR(mean_square(table(5000, {8})), 2, 0.06);
  EXPECT_NEAR(mean_square(table(100, {8, 50})), 0.04, 0.0012);
  EXPECT_NEAR(mean_square(table(100, {5, 2, 40})), 0.2, 0.006);
  EXPECT_NEAR(mean_square(table(100, {2, 2, 5, 20})), 0.1, 0.003);
}

TEST(Initializer, SaxeIsOrthonormalAlongTheShorterSide) {
  for (const Dim& dim : {Dim{5, 5}, Dim{70, 9}, Dim{3, 8}, Dim{4}}) {
    const std::vector<float> q = draw(dim, ParameterInitSaxe(2));
    const bool tall = dim.rows() >= dim.cols();
    const auto at = [&](unsigned line, unsigned k) {
      return tall ? q[line * dim.rows() + k] : q[k * dim.rows() + line];
    };
    const unsigned lines = std::min(dim.rows(), dim.cols());
    for (unsigned pair = 0; pair < lines * lines; ++pair) {
      const unsigned i = pair / lines;
      const unsigned j = pair % lines;
      double dot = 0;
      for (unsigned k = 0; k < dim.size() / lines; ++k) dot += at(i, k) * at(j, k);
      EXPECT_NEAR(dot, i == j ? 4 : 0, 1e-5) << dim;
    }
  }
  EXPECT_ERROR(draw({2, 2, 2}, ParameterInitSaxe()), "not a matrix");
  EXPECT_ERROR(draw({2, 2}, ParameterInitSaxe(NAN)), "gain", "nan");
}

TEST(Initializer, GivenValues) {
  EXPECT_THAT(draw({2, 2}, ParameterInitIdentity()), ElementsAre(1, 0, 0, 1));
  EXPECT_ERROR(draw({2, 3}, ParameterInitIdentity()), "{2,3}");
  EXPECT_THAT(draw({2}, ParameterInitFromVector({1, 2})), ElementsAre(1, 2));
  EXPECT_ERROR(draw({3}, ParameterInitFromVector({1, 2})), "2 numbers", "holds 3");
  EXPECT_ERROR(draw({1}, ParameterInitFromVector({1, 2})), "2 numbers", "holds 1");
}

TEST(Initializer, FromFileAsPeopleSaveIt) {
  const test::ScratchFolder folder;
  const auto read = [&](const std::string& text) {
    return draw({2, 2}, ParameterInitFromFile(folder.write("w.txt", text)));
  };
  for (const char* text :
       {"1.5 -2 0 4e1", "\uFEFF1.5,-2\r\n\r\n0,+40\r\n", "# a, b\r1.5;-2\r1e-60\t40.",
        "1.5 -2 1e-400 40", "[[1.5, -2], [.0, 40]]\n", "Weights\r\n\r\nin;w2\r\n1.5;-2\r\n0;40\r\n",
        "\"1.5\",\"-2\"\n\"0\",\"40\""}) {
    EXPECT_THAT(read(text), ElementsAre(1.5F, -2, 0, 40)) << text;
  }
  EXPECT_ERROR(read("1 2 3"), "w.txt", "3 numbers", "holds 4");
  EXPECT_ERROR(read("1 2 3 4 5"), "5 numbers", "holds 4");
  EXPECT_ERROR(read("1,5;2,5"), "line 1", "decimal commas");
  EXPECT_ERROR(read("1,5\n2,5\n3,5\n4,5"), "8 numbers", "decimal commas");
  EXPECT_ERROR(read("1 2\n3 4x"), "line 2", "4x");
  EXPECT_ERROR(read("1 2\na b\n3 4"), "line 2", "\"a\"");
  EXPECT_ERROR(read("nan nan\n1 2\n3 4"), "line 1", "nan");
  EXPECT_ERROR(read("1 2 3 1e50"), "1e50");
  EXPECT_ERROR(read("\xFF\xFE-1"), "UTF-16");
  EXPECT_ERROR(draw({1}, ParameterInitFromFile(folder.path("none"))), "none", "No such file");
  EXPECT_ERROR(draw({1}, ParameterInitFromFile(folder.path(""))), "directory");
}

class Tools : public testing::Test {
 protected:
  std::vector<float> numbers_{1, 5, 3, 9, 2, 4};
  Tensor x_{{3, 2}, numbers_.data(), nullptr, DeviceMempool::NONE};
};

TEST_F(Tools, Elements) {
  EXPECT_EQ(TensorTools::access_element(x_, Dim{2, 1}), 4);
  TensorTools::copy_element(x_, 3, x_, 0);
  TensorTools::scale(x_, 2, -1);
  EXPECT_THAT(numbers_, ElementsAre(17, 9, 5, 17, 3, 7));
  TensorTools::uniform_to_bernoulli(x_, 7);
  EXPECT_THAT(numbers_, ElementsAre(0, 0, 1, 0, 1, 0));
  EXPECT_ERROR(TensorTools::set_element(x_, 6, 0), "index 6", "6 elements");
  EXPECT_ERROR(TensorTools::access_element(x_, Dim{3, 0}), "{3,0}", "{3,2}");
  EXPECT_ERROR(TensorTools::set_elements(x_, {1}), "1 numbers", "holds 6");
}

TEST_F(Tools, AMinibatchSplitsIntoViewsOfItsExamples) {
  x_.d = Dim({2}, 3);
  const std::vector<Tensor> examples = x_.batch_elems();
  ASSERT_EQ(examples.size(), 3U);
  EXPECT_EQ(examples[2].d, Dim({2}));
  TensorTools::set_elements(examples[1], {7, 8});
  EXPECT_THAT(numbers_, ElementsAre(1, 5, 7, 8, 2, 4));
}

// The tolerances are five standard errors.
TEST_F(Tools, NoiseHasItsRangeAndItsMoments) {
  numbers_.resize(10'000);
  x_ = {{10'000}, numbers_.data(), nullptr, DeviceMempool::NONE};
  TensorTools::randomize_bernoulli(x_, 0.25F, 2);
  EXPECT_THAT(numbers_, testing::Each(testing::AnyOf(0, 2)));
  EXPECT_NEAR(mean_square(numbers_), 1, 0.087);
  TensorTools::randomize_uniform(x_, -1, 2);
  EXPECT_THAT(numbers_, testing::Each(testing::AllOf(testing::Ge(-1), testing::Lt(2))));
  EXPECT_NEAR(mean_square(numbers_), 1, 0.055);
  reset_rng(1);
  std::generate(numbers_.begin(), numbers_.end(), rand_normal);
  EXPECT_NEAR(mean_square(numbers_), 1, 0.071);
  EXPECT_NEAR(std::reduce(numbers_.begin(), numbers_.end()) / 10'000, 0, 0.05);

  numbers_ = as_vector(*ParameterCollection().add_parameters({10'000}, 3.F).values());
  EXPECT_NEAR(mean_square(numbers_), 3, 0.135);
}

TEST_F(Tools, Ranking) {
  EXPECT_THAT(as_vector(TensorTools::argmax(x_)), ElementsAre(1, 0));
  EXPECT_THAT(as_vector(TensorTools::argmax(x_, 1)), ElementsAre(1, 0, 1));
  const auto [values, positions] = TensorTools::topk(x_, 0, 2);
  EXPECT_EQ(values.d, Dim({2, 2}));
  EXPECT_THAT(as_vector(values), ElementsAre(5, 3, 9, 4));
  EXPECT_THAT(as_vector(positions), ElementsAre(1, 2, 0, 2));
  EXPECT_ERROR(TensorTools::topk(x_, 1, 3), "3 of the 2");
}

TEST_F(Tools, EachTopKResultKeepsItsOwnValues) {
  const Tensor first = TensorTools::topk(x_).first;
  x_.d = Dim({3}, 2);
  const Tensor example = TensorTools::topk(x_).first.batch_elem(1);
  TensorTools::zero(x_);
  TensorTools::topk(x_);
  EXPECT_THAT(as_vector(first), ElementsAre(5, 9));
  EXPECT_THAT(as_vector(example), ElementsAre(9));
}

TEST_F(Tools, NoChoiceIsMadeAmongUndefinedScores) {
  TensorTools::set_elements(x_, {0, -INFINITY, 0, 0, 0, 0});
  EXPECT_ERROR(TensorTools::categorical_sample_log_prob(x_, 0, 3), "cannot draw 3");
  numbers_[1] = NAN;
  EXPECT_ERROR(TensorTools::categorical_sample_log_prob(x_), "nan");
  EXPECT_ERROR(TensorTools::argmax(x_), "argmax", "NaN");
  EXPECT_ERROR(TensorTools::uniform_to_bernoulli(x_, NAN), "probability");
  TensorTools::uniform_to_bernoulli(x_, 0.5F);
  EXPECT_TRUE(std::isnan(numbers_[1]));
}

TEST_F(Tools, SamplesDoNotDependOnTheLevelOfTheScores) {
  const auto sample = [&](float level) {
    reset_rng(1);
    std::vector<float> scores(600, level);
    const Tensor x({200, 3}, scores.data(), nullptr, DeviceMempool::NONE);
    return as_vector(TensorTools::categorical_sample_log_prob(x, 1, 2));
  };
  EXPECT_EQ(sample(-1e9F), sample(0));
  EXPECT_EQ(sample(1e30F), sample(0));
}

TEST_F(Tools, LogSumExp) {
  float memory[6];
  Tensor maxima({3}, memory, nullptr, DeviceMempool::NONE);
  Tensor result({3}, memory + 3, nullptr, DeviceMempool::NONE);
  TensorTools::logsumexp(x_, maxima, result, 1);
  EXPECT_THAT(as_vector(maxima), ElementsAre(9, 5, 4));
  EXPECT_FLOAT_EQ(as_vector(result)[2], std::log(std::exp(3.F) + std::exp(4.F)));
}

TEST_F(Tools, SamplesFollowTheirProbabilities) {
  TensorTools::set_elements(x_,
                            {std::log(0.8F), -INFINITY, std::log(0.2F), -INFINITY, 0, -INFINITY});
  int counts[3] = {};
  for (int i = 0; i < 4000; ++i) {
    const IndexTensor sample = TensorTools::categorical_sample_log_prob(x_);
    ++counts[sample.v[0]];
    ASSERT_EQ(sample.v[1], 1);
  }
  EXPECT_NEAR(counts[0], 3200, 100);
  EXPECT_EQ(counts[1], 0);
}

/// Returns the arguments that are left.
std::vector<std::string> initialize_with(std::vector<std::string> words) {
  words.insert(words.begin(), "program");
  std::vector<char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  int argc = static_cast<int>(words.size());
  char** argv = pointers.data();
  initialize(argc, argv);
  EXPECT_EQ(argv[argc], nullptr);
  return {argv + 1, argv + argc};
}

TEST(Flags, AreAppliedAndRemoved) {
  EXPECT_THAT(initialize_with({"a", "--dynet_weight_decay=0.5", "--dynet-autobatch", "0", "--b=c",
                               "--dynet-mem", "1,2,3,4", "--dynet-threads=3", "--dynet-devices=CPU",
                               "--dynet-profiling=2", "--dynet-gpus=0", "d"}),
              ElementsAre("a", "--b=c", "d"));
  EXPECT_EQ(ParameterCollection().get_weight_decay_lambda(), 0.5F);
  EXPECT_EQ(autobatch_flag, 0);
  EXPECT_EQ(profiling_flag, 2);
  EXPECT_EQ(detail::thread_count(), 3U);
  EXPECT_EQ(default_device->name, "CPU");
  cleanup();
  EXPECT_EQ(autobatch_flag, 1);
}

TEST(Flags, BadOnesAreErrors) {
  EXPECT_ERROR(initialize_with({"--dynet-sead", "1"}), "--dynet-sead", "--dynet-seed");
  EXPECT_ERROR(initialize_with({"--dynet-seed"}), "a value must follow");
  for (const char* value : {"", "-1", "1x", "1.5", "99999999999"}) {
    EXPECT_ERROR(initialize_with({"--dynet-seed", value}), "--dynet-seed", "whole number");
  }
  EXPECT_ERROR(initialize_with({"--dynet-weight-decay=nan"}), "0 to 1");
  EXPECT_ERROR(initialize_with({"--dynet-mem=1,"}), "--dynet-mem");
  EXPECT_ERROR(initialize_with({"--dynet-devices=TPU"}), "TPU");
}

TEST(Flags, ANullArgumentIsNoValue) {
  std::string flag = "--dynet-seed";
  char* pointers[] = {nullptr, flag.data(), nullptr, nullptr};
  int argc = 3;
  char** argv = pointers;
  EXPECT_ERROR(extract_dynet_params(argc, argv), "--dynet-seed", "a value must follow");
  EXPECT_EQ(argc, 3);
}

TEST(Flags, SayWhyThereIsNoGpu) {
  if (detail::gpu_count() > 0) GTEST_SKIP() << "there is one";
  detail::substitute_gpus().clear();
  for (const char* flag : {"--dynet-gpu", "--dynet-gpus=1", "--dynet-devices=CPU,GPU:1"}) {
    EXPECT_ERROR(initialize_with({flag}), "a GPU was asked for", detail::why_no_gpu());
  }
}

TEST(Flags, TheSeedFixesWeightsAndTheEngineApart) {
  initialize_with({"--dynet-seed=7"});
  const std::vector<float> weights = draw({9}, ParameterInitNormal());
  const float first = rand01();
  reset_rng(7);
  EXPECT_EQ(rand01(), first);
  EXPECT_EQ(draw({9}, ParameterInitNormal()), weights);
  EXPECT_NE(draw({9}, ParameterInitNormal()), weights);
  EXPECT_ERROR(rand0n(0), "rand0n");
}

}  // namespace
}  // namespace dynet
