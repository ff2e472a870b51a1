// The Python package wrote both files. In ranges.safetensors each tensor counts up from 0.

#include "dynet_lite/params/formats/safetensors.h"

#include <cmath>

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/files.h"
#include "support/small_model.h"

namespace dynet {
namespace {

using test::read_file;
using testing::ElementsAre;

constexpr const char* kRanges = TEST_DATA_DIR "/ranges.safetensors";
constexpr const char* kTypes = TEST_DATA_DIR "/types.safetensors";

TEST(Safetensors, ShapesAndBytesAgreeWithPython) {
  ParameterCollection model;
  model.add_parameters({2}, "bias");
  const Parameter cube = model.add_parameters({2, 3, 4}, "cube");
  const Parameter matrix = model.add_parameters({2, 3}, "matrix");
  const LookupParameter table = model.add_lookup_parameters(4, {2, 3}, "table");
  load_safetensors(kRanges, model);
  EXPECT_THAT(as_vector(*matrix.values()), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_EQ(TensorTools::access_element(*cube.values(), Dim{1, 0, 2}), 1 * 12 + 0 * 4 + 2);
  EXPECT_THAT(as_vector(table.values()->at(1)), ElementsAre(6, 9, 7, 10, 8, 11));

  const test::ScratchFolder folder;
  save_safetensors(folder.path("out"), model);
  EXPECT_EQ(read_file(folder.path("out")), read_file(kRanges));
}

TEST(Safetensors, ReadsOtherTypesAndDottedNames) {
  ParameterCollection model;
  const Parameter weight = model.add_subcollection("fc").add_parameters({2, 3}, "weight");
  SafetensorsLoader loader(kTypes);
  loader.populate(model);
  const auto holds = [](float tenth) {
    return ElementsAre(1.5F, tenth, -2, 1000, 0x1p-20F, INFINITY);
  };
  EXPECT_THAT(as_vector(*weight.values()), holds(0.0999755859375F));
  EXPECT_THAT(as_vector(*loader.load_param(model, "bf16").values()), holds(0.10009765625F));
  EXPECT_THAT(as_vector(*loader.load_param(model, "f64").values()), holds(0.1F));
  EXPECT_EQ(as_scalar(*loader.load_param(model, "scalar").values()), 3);
  EXPECT_THAT(as_vector(loader.load_lookup_param(model, "f64").values()->at(0)),
              ElementsAre(1.5F, -2, 0x1p-20F));
  EXPECT_ERROR(loader.load_param(model, "steps"), "steps", "I64");
  EXPECT_ERROR(loader.load_param(model, "other"), "types.safetensors", "no tensor named other");
}

std::string with_header(const std::string& header, const std::string& data) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

TEST(Safetensors, ReadsAStateDictWithMetadataAndEmptyTensors) {
  const test::ScratchFolder folder;
  const std::string header = R"({"__metadata__": {"format": "pt", "shape": "any"},
      "rnn.bias_ih_l0": {"data_offsets": [0, 8], "own": [{"shape": -1}], "shape": [], "dtype": "F64"},
      "empty": {"dtype": "I64", "shape": [0, 3], "data_offsets": [8, 8]}}  )";
  ParameterCollection model;
  const Parameter bias = model.add_subcollection("rnn").add_parameters({1}, "bias_ih_l0");
  const auto load = [&](double value) {
    const std::string data(reinterpret_cast<const char*>(&value), sizeof value);
    load_safetensors(folder.write("in", with_header(header, data)), model);
  };
  load(5);
  EXPECT_ERROR(load(1e300), "bias_ih_l0", "too large for a float");
  EXPECT_EQ(as_scalar(*bias.values()), 5);
}

TEST(Safetensors, ALoadedNameCollidesWithNoOther) {
  const test::ScratchFolder folder;
  ParameterCollection source;
  source.add_subcollection("head").add_parameters({1});
  save_safetensors(folder.path("out"), source);
  SafetensorsLoader loader(folder.path("out"));
  ParameterCollection model;
  EXPECT_EQ(loader.load_param(model, "/head/_0").get_fullname(), "/head/_0");
  EXPECT_EQ(model.add_subcollection("head").add_parameters({1}).get_fullname(), "/head/_1");
  EXPECT_EQ(loader.load_lookup_param(model, "/head/_0").get_fullname(), "/head/_0_1");
  EXPECT_EQ(model.add_parameters({1}).get_fullname(), "/_0");
}

TEST(Safetensors, KeepsTrueWeightsUnderAKey) {
  const test::ScratchFolder folder;
  test::SmallModel source;
  test::SmallModel target;
  source.table.get_storage().decay(0.7F);
  save_safetensors(folder.path("out"), source.model, "/net");
  load_safetensors(folder.path("out"), target.model, "/net");
  EXPECT_EQ(target.weights(), source.weights());
  EXPECT_ERROR(TextFileLoader(folder.path("out")).populate(target.model), "SafetensorsLoader");
}

TEST(Safetensors, KeepsATableOfScalars) {
  const test::ScratchFolder folder;
  ParameterCollection model;
  LookupParameter table = model.add_lookup_parameters(3, Dim(), ParameterInitFromVector({1, 2, 3}));
  save_safetensors(folder.path("out"), model);
  table.zero();
  load_safetensors(folder.path("out"), model);
  EXPECT_THAT(as_vector(table.get_storage().all_values), ElementsAre(1, 2, 3));
}

TEST(Safetensors, RefusesToWriteANameThatIsNotUtf8) {
  const test::ScratchFolder folder;
  ParameterCollection model;
  model.add_parameters({1}, "caf\xE9");
  EXPECT_ERROR(save_safetensors(folder.path("out"), model), "/out", "not UTF-8");
  EXPECT_EQ(folder.file_count(), 0U);
}

TEST(Safetensors, ABadFileChangesNothing) {
  const test::ScratchFolder folder;
  test::SmallModel target;
  const std::vector<float> before = target.weights();
  const auto load = [&](const std::string& bytes) {
    load_safetensors(folder.write("in", bytes), target.model);
  };
  save_safetensors(folder.path("out"), test::SmallModel().model);
  const std::string good = read_file(folder.path("out"));
  const auto edited = [&](const std::string& from, const std::string& to) {
    return std::string(good).replace(good.find(from), from.size(), to);
  };
  for (size_t size = 0; size < good.size(); ++size) {
    EXPECT_ERROR(load(good.substr(0, size)), "/in", "cut short");
  }
  EXPECT_ERROR(load(good + '0'), "follow the last tensor");
  EXPECT_ERROR(load(edited("[4,3]", "[3,4]")), "/e", "[3,4]", "[4,3]");
  EXPECT_ERROR(load(edited("[4,3]", "[9,9]")), "/e", "48 bytes");
  EXPECT_ERROR(load(edited("[4,3]", "[0,3]")), "/e", "48 bytes for 0 numbers");
  for (const char* shape : {"[-12]", "[4.5]", "[1e9]", "12345", "false", "null "}) {
    EXPECT_ERROR(load(edited("[4,3]", shape)), "shape of \"/e\"", "whole numbers");
  }
  EXPECT_ERROR(load(edited("[4,3]", "[4;3]")), "header is damaged");
  EXPECT_ERROR(load(edited("[0,140]", "[0,144]")), "overlap");
  EXPECT_ERROR(load(edited("[0,140]", "[140,0]")), "data_offsets of \"/w\"", "damaged");
  EXPECT_ERROR(load(std::string(8, '\x7F') + "{}"), "too long");
  EXPECT_EQ(target.weights(), before);
}

}  // namespace
}  // namespace dynet
