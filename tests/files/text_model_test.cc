#include <unistd.h>

#include <cmath>
#include <limits>
#include <thread>

#include <gmock/gmock.h>

#include "dynet_lite/params/formats/io.h"
#include "dynet_lite/train/trainers.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/small_model.h"

namespace dynet {
namespace {

using test::read_file;
using test::SmallModel;
using testing::Each;
using testing::ElementsAre;

class TextModel : public testing::Test {
 protected:
  std::string text_of(const ParameterCollection& model, const std::string& key = "") {
    TextFileSaver(path_).save(model, key);
    return read_file(path_);
  }
  void load(const std::string& text, const std::string& key = "") {
    TextFileLoader(folder_.write("in.model", text)).populate(target_.model, key);
  }

  test::ScratchFolder folder_;
  std::string path_ = folder_.path("out.model");
  SmallModel source_{0.1F};
  SmallModel target_;
};

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

TEST_F(TextModel, AFileFromDyNetIsWrittenBackByteForByte) {
  const std::string original = TEST_DATA_DIR "/tagger.model";
  ParameterCollection model;
  TextFileLoader loader(original);
  for (const char* key : {"/vanilla-lstm-builder/_0", "/vanilla-lstm-builder/_1",
                          "/vanilla-lstm-builder/_2", "/head/w", "/head/_0", "/head/w_1"}) {
    loader.load_param(model, key);
  }
  EXPECT_EQ(loader.load_lookup_param(model, "/words").dim(), Dim({3}));
  EXPECT_EQ(as_vector(model.parameters_list()[0]->values)[1], -6.62685156e-01F);
  EXPECT_EQ(text_of(model), read_file(original));
}

TEST_F(TextModel, KeepsTrueWeightsAndGradients) {
  SimpleSGDTrainer(source_.model).update();
  ASSERT_LT(source_.table.current_weight_decay(), 1);
  target_.table.get_storage().decay(0.5F);
  source_.add_gradient(2);
  load(text_of(source_.model));
  EXPECT_EQ(target_.weights(), source_.weights());
  EXPECT_EQ(target_.gradients(), source_.gradients());
  source_.model.reset_gradient();
  load(text_of(source_.model));
  EXPECT_THAT(target_.gradients(), Each(0));
}

TEST_F(TextModel, KeepsExtremeValues) {
  using Limits = std::numeric_limits<float>;
  ParameterCollection model;
  Parameter w = model.add_parameters({5}, "odd #1\n");
  w.set_value({Limits::max(), Limits::denorm_min(), -INFINITY, -0.F, NAN});
  const std::string text = text_of(model);
  w.zero();
  TextFileLoader(path_).populate(model);
  EXPECT_THAT(as_vector(*w.values()),
              ElementsAre(Limits::max(), Limits::denorm_min(), -INFINITY, 0, testing::IsNan()));
  EXPECT_EQ(text_of(model), text);
}

TEST_F(TextModel, LoadsAFileOfManyBlocks) {
  ParameterCollection model;
  for (const unsigned size : {4095, 1, 20'000, 3}) model.add_parameters({size});
  const std::string text = text_of(model);
  for (const std::string& variant : {text, replaced(replaced(text, "\n", "\r\n"), "+", "")}) {
    for (const auto& parameter : model.parameters_list()) parameter->zero();
    TextFileLoader(folder_.write("in.model", variant)).populate(model);
    EXPECT_TRUE(text_of(model) == text);
  }
}

TEST_F(TextModel, GoesThroughAPipe) {
  ParameterCollection large;
  large.add_parameters({10'000});  // More than a pipe holds.
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  std::thread writer([&] {
    {
      TextFileSaver saver("/dev/fd/" + std::to_string(ends[1]));
      saver.save(large, "/large");
      saver.save(source_.model, "/small");
    }
    close(ends[1]);
  });
  TextFileLoader("/dev/fd/" + std::to_string(ends[0])).populate(target_.model, "/small");
  writer.join();
  EXPECT_EQ(target_.weights(), source_.weights());
  close(ends[0]);
}

TEST_F(TextModel, KeysSelectParts) {
  const SmallModel other;
  {
    TextFileSaver saver(path_);
    saver.save(other.model, "/ab");
    saver.save(source_.model, "/a");
    TextFileLoader(path_).populate(target_.model, "/a");
    EXPECT_ERROR(saver.save(source_.model, "a"), "must begin with '/'");
    EXPECT_ERROR(saver.save(source_.bias, "a b"), "space");
  }
  EXPECT_EQ(target_.weights(), source_.weights());

  TextFileSaver(path_, true).save(other.bias, "bias");
  TextFileLoader loader(path_);
  loader.populate(target_.bias, "bias");
  loader.populate(target_.matrix, "/ab/w");
  loader.populate(target_.table, "/ab/e");
  EXPECT_EQ(target_.weights(), other.weights());
  loader.populate(target_.head, "/a/head/");
  EXPECT_EQ(as_vector(*target_.bias.values()), as_vector(*source_.bias.values()));
  EXPECT_ERROR(loader.populate(target_.matrix, "/ab/e"), "out.model", "no #Parameter#", "/ab/e");
  EXPECT_ERROR(loader.populate(target_.model), "no place");

  save_dynet_model(path_, &source_.model);
  load_dynet_model(path_, &target_.model);
  EXPECT_EQ(target_.weights(), source_.weights());
  EXPECT_EQ(folder_.file_count(), 1U);
}

TEST_F(TextModel, LoadsAsEditorsLeaveIt) {
  source_.add_gradient(1);
  const std::string text = text_of(SmallModel().model, "/other") + text_of(source_.model, "/key");
  for (const std::string& variant :
       {replaced(text, "\n", "\r\n"), replaced(text, "\n", "\r"), replaced(text, "\n", "\n\n"),
        replaced(text, " \n", "\n"), replaced(text, " ", "\t"), "\uFEFF" + text,
        text.substr(0, text.size() - 2),
        replaced(replaced(text, " FULL_GRAD", ""), " ZERO_GRAD", "")}) {
    target_.model.copy_from(SmallModel().model);
    load(variant, "/key");
    EXPECT_EQ(target_.weights(), source_.weights());
    EXPECT_EQ(target_.gradients(), source_.gradients());
  }
}

struct DecimalComma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\1"; }
};

TEST_F(TextModel, IgnoresTheLocale) {
  const std::string text = text_of(source_.model);
  const std::locale old = std::locale::global({std::locale::classic(), new DecimalComma});
  EXPECT_EQ(text_of(source_.model), text);
  EXPECT_NO_THROW(load(text));
  std::locale::global(old);
  EXPECT_EQ(target_.weights(), source_.weights());
}

TEST_F(TextModel, ACutAnywhereIsAnErrorThatChangesNothing) {
  source_.table.get_storage().mark_whole_gradient();
  const std::string text = text_of(source_.model);
  const std::vector<float> before = target_.weights();
  for (size_t size = 0; size < text.size() - 2; ++size) {
    EXPECT_ERROR(load(text.substr(0, size)), "in.model") << size;
  }
  EXPECT_ERROR(load(text.substr(0, text.size() - 4)), "/e", "cut short");
  EXPECT_ERROR(load(text.substr(0, text.find("#Lookup"))), "/e", "cut short");
  EXPECT_EQ(target_.weights(), before);
}

TEST_F(TextModel, AWrongFileIsAnErrorThatChangesNothing) {
  const std::string text = text_of(source_.model);
  const std::vector<float> before = target_.weights();
  EXPECT_ERROR(load(replaced(text, "{3,4}", "{4,3}")), "/e", "{4,3}", "{3,4}");
  EXPECT_ERROR(load(text + "1 "), "/e", "more than");
  EXPECT_ERROR(load(replaced(text, ".", ",")), "/w", "commas");
  EXPECT_ERROR(load(replaced(text, "e-", "x-")), "/w", "damaged");
  EXPECT_ERROR(load("22 serialization::archive 12 0 0"), "DyNet 1");
  EXPECT_ERROR(load("hello"), "#Parameter#", "hello");
  EXPECT_ERROR(TextFileLoader(folder_.path("none")).populate(target_.model), "none", "No such");
  for (const std::string dim : {"{40000,40000}", "{4000000000,4000000000}", "{-1}", "{0}"}) {
    TextFileLoader loader(folder_.write("huge", "#Parameter# /w " + dim + " 9 ZERO_GRAD\n1 2 \n"));
    EXPECT_ERROR(loader.load_param(target_.model, "/w"), "huge", "/w");
  }
  EXPECT_EQ(target_.weights(), before);
}

TEST(NumberFile, ASpreadsheetsErrorIsNoComment) {
  const test::ScratchFolder folder;
  const ParameterInitFromFile numbers(folder.write("numbers", "1,2 # two\n#N/A,3\n"));
  EXPECT_ERROR(ParameterCollection().add_parameters({2}, numbers), "line 2", "#N/A");
}

}  // namespace
}  // namespace dynet
