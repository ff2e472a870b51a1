#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <dynet/dict.h>
#include <dynet/functors.h>
#include <dynet/gpu-ops.h>
#include <dynet/io.h>
#include <dynet/nodes.h>
#include <dynet/param-init.h>
#include <dynet/pretrain.h>
#include <dynet/timing.h>

#include "support/errors.h"
#include "support/files.h"

namespace dynet {
namespace {

using testing::ElementsAre;

TEST(Dict, GrowsUntilFrozen) {
  Dict dict;
  EXPECT_THAT(read_sentence(" a b\ta\r", dict), ElementsAre(0, 1, 0));
  EXPECT_EQ(dict.convert(1), "b");
  EXPECT_ERROR(dict.convert(2), "id 2", "2 words");
  EXPECT_ERROR(dict.set_unk("?"), "freeze");
  dict.freeze();
  EXPECT_THROW(dict.convert("c"), std::runtime_error);
  dict.set_unk("?");
  EXPECT_EQ(dict.convert("c"), 2);
  EXPECT_EQ(dict.get_unk_id(), 2);
  EXPECT_FALSE(dict.contains("c"));
  EXPECT_ERROR(dict.set_unk("!"), "already");
  dict.clear();
  EXPECT_EQ(dict.convert("c"), 0);
}

TEST(Dict, ReadsAPair) {
  Dict english;
  Dict french;
  std::vector<int> source;
  std::vector<int> target;
  read_sentence_pair("the cat ||| le le chat", source, english, target, french);
  EXPECT_THAT(source, ElementsAre(0, 1));
  EXPECT_THAT(target, ElementsAre(0, 0, 1));
}

struct Embeddings : testing::Test {
  void read(const std::string& text) {
    read_pretrained_embeddings(scratch.write("vectors", text), dict, vectors);
  }

  test::ScratchFolder scratch;
  Dict dict;
  std::unordered_map<int, std::vector<float>> vectors;
};

TEST_F(Embeddings, ComeBackExactly) {
  ParameterCollection model;
  const LookupParameter table = model.add_lookup_parameters(2, {3});
  read_sentence("a b", dict);
  const std::string path = scratch.write("vectors", "");
  save_pretrained_embeddings(path, dict, table);
  dict.clear();
  dict.convert("b");
  dict.freeze();
  read_pretrained_embeddings(path, dict, vectors);
  EXPECT_THAT(vectors, ElementsAre(testing::Pair(0, as_vector(table.values()->at(1)))));
}

TEST_F(Embeddings, MayHaveAHeader) {
  read("2 2\r\na 1 2 \r\n\r\nb\t3\t4");
  EXPECT_THAT(dict.get_words(), ElementsAre("a", "b"));
  EXPECT_THAT(vectors[1], ElementsAre(3, 4));
}

TEST_F(Embeddings, AFaultNamesTheLineAndChangesNothing) {
  EXPECT_ERROR(read("a 1 2\nb 3\n"), "vectors", "line 2 has 1");
  EXPECT_ERROR(read("a 1 2\nb 3,5 1\n"), "line 2", "3,5");
  EXPECT_ERROR(read("a,1,2\n"), "line 1", "spaces");
  EXPECT_ERROR(read(""), "no vectors");
  EXPECT_EQ(dict.size() + vectors.size(), 0U);
}

TEST(Strings, SplitAndCompare) {
  EXPECT_THAT(str_split(",a,,b,", ','), ElementsAre("a", "b"));
  EXPECT_TRUE(startswith("abc", "ab") && endswith("abc", "bc"));
  EXPECT_FALSE(startswith("a", "ab") || endswith("c", "bc"));
}

TEST(Streams, ReadAndWriteVectors) {
  std::stringstream text;
  text << std::vector<int>{1, 2, 3};
  EXPECT_EQ(text.str(), "1 2 3 ");
  std::vector<int> two(2);
  text >> two;
  EXPECT_THAT(two, ElementsAre(1, 2));
}

TEST(NodeNames, AddTheirOps) {
  ComputationGraph cg;
  const Expression x = input(cg, {2}, {-3, -3});
  EXPECT_THAT(as_vector(cg.forward(cg.add_function<Softmax>({x.i}))), ElementsAre(0.5, 0.5));
  EXPECT_THAT(as_vector(cg.forward(cg.add_function<Negate>({x.i}))), ElementsAre(3, 3));
  EXPECT_THAT(as_vector(cg.forward(cg.add_function<Identity>({x.i}))), ElementsAre(-3, -3));
  EXPECT_ERROR(cg.add_function<Tanh>({x.i, x.i}), "add_function", "one argument");
}

TEST(Macros, ThrowTheirMessage) {
  const auto check = [](int size) { DYNET_ARG_CHECK(size < 2, "size " << size) };
  EXPECT_NO_THROW(check(1));
  EXPECT_THROW(check(2), std::invalid_argument);
  EXPECT_ERROR(check(3), "size 3");
  EXPECT_THROW(DYNET_RUNTIME_ERR("broken"), std::runtime_error);
}

TEST(Macros, NameTheClampOfBinaryLogLoss) {
  ComputationGraph cg;
  const Expression loss = binary_log_loss(input(cg, 0.F), input(cg, 1.F));
  EXPECT_FLOAT_EQ(as_scalar(loss.value()), -std::log(DYNET_DEVICE_MIN));
}

TEST(Timers, PrintAtTheEndOfTheirScope) {
  testing::internal::CaptureStderr();
  { const Timer scoped("epoch"); }
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::MatchesRegex("\\[epoch .* ms\\]\n"));

  testing::internal::CaptureStdout();
  {
    NamedTimer named;
    named.start("parse");
    named.stop("parse");
  }
  EXPECT_THAT(testing::internal::GetCapturedStdout(), testing::HasSubstr("%\tparse\n"));
}

}  // namespace
}  // namespace dynet
