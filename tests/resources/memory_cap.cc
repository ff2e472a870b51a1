// Under a cap on memory: input past a limit of docs/files.md is refused, and arenas still grow.

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>

#include <gtest/gtest.h>

#include "dynet_lite/devices/arena.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/es.h"
#include "dynet_lite/params/formats/safetensors.h"
#include "dynet_lite/text/embeddings.h"
#include "dynet_lite/train/checkpoint.h"
#include "dynet_lite/train/checkpoint_file.h"
#include "resources/process.h"
#include "support/errors.h"
#include "support/files.h"

namespace dynet {
namespace {

using Load = std::function<void(const std::string& path)>;

using test::cap_resources;

[[noreturn]] void load_under_cap(const Load& load, const std::string& path) {
  constexpr size_t kAllowance = 16 << 20;  // Beyond the file itself.
  if (!cap_resources(std::filesystem::file_size(path) + kAllowance)) std::_Exit(1);
  try {
    load(path);
  } catch (const std::exception& error) {
    std::cerr << error.what();
    std::_Exit(0);
  }
  std::_Exit(1);
}

void expect_refusal(const Load& load, const std::string& bytes, const char* cause) {
  const test::ScratchFolder folder;
  const std::string path = folder.write("input", bytes);
  EXPECT_EXIT(load_under_cap(load, path), testing::ExitedWithCode(0), cause);
}

std::string repeated(const std::string& piece, size_t times) {
  std::string text;
  while (times-- > 0) text += piece;
  return text;
}

std::string length_field(uint64_t length) {
  return {reinterpret_cast<const char*>(&length), sizeof length};
}

TEST(MemoryCap, Safetensors) {
  const auto refuses = [](const std::string& header, const char* cause) {
    ParameterCollection model;
    expect_refusal([&](const std::string& path) { SafetensorsLoader(path).load_param(model, "w"); },
                   length_field(header.size()) + header, cause);
  };
  const auto tensor = [](const std::string& shape) {
    return R"({"w":{"dtype":"F32","data_offsets":[0,0],"shape":[)" + shape + "]}}";
  };
  refuses(R"({"\"":)" + std::string(5'000'000, '['), "nests deeper than the limit of 8");
  refuses(tensor(repeated("1,", 3'000'000) + '1'), "limit of 1000000 values");
  refuses(tensor("1,1,1,1,1,1,1,1"), "8 axes");
  refuses(tensor("65536,65536"), "at most 2147483647 elements");
  refuses(tensor("2147483647"), "0 bytes for 2147483647 numbers");
  refuses(R"({"__metadata__":{"\"[[[[[[[[[":"\\"}})", "no tensor named w");
}

TEST(MemoryCap, TextModels) {
  ParameterCollection model;
  const Load load = [&](const std::string& path) { TextFileLoader(path).load_param(model, "w"); };
  expect_refusal(load, "#Parameter# w {2147483647} 9\n1 2\n", "only 2 of its 2147483647");
  expect_refusal(load, "#Parameter# w {65536,65536} 9\n1 2\n", "too large");
  expect_refusal(load, "#Parameter# w {" + repeated("1,", 3'000'000) + "1} 9\n1\n", "header");
  expect_refusal(load, "#Parameter# " + repeated(std::string(1000, 'w'), 30'000) + " {1} 9\n1\n",
                 "header");
}

TEST(MemoryCap, Checkpoints) {
  const std::string start = test::read_file(TEST_DATA_DIR "/version1.ckpt").substr(0, 16);
  const Load load = [](const std::string& path) { Checkpoint().load(path); };
  expect_refusal(load, start + length_field(uint64_t{1} << 60) + length_field(0), "cut short");

  const test::ScratchFolder folder;
  detail::write_framed(folder.path("framed"), [](std::streambuf& payload) {
    payload.sputn(length_field(uint64_t{1} << 32).data(), sizeof(uint64_t));
  });
  expect_refusal(load, test::read_file(folder.path("framed")), "does not hold a Boost archive");
}

TEST(MemoryCap, Numbers) {
  ParameterCollection model;
  const Load load = [&](const std::string& path) {
    model.add_parameters({2}, ParameterInitFromFile(path));
  };
  expect_refusal(load, repeated("1 2 3 4 5 ", 1'000'000), "has 5000000 numbers");
}

TEST(MemoryCap, EmbeddingsThatAreNotWantedTakeNoMemory) {
  const test::ScratchFolder folder;
  const std::string line = "other" + repeated(" 0.123456789", 100) + '\n';
  const std::string path = folder.write("vectors", repeated(line, 10'000));
  const auto read_under_cap = [&] {
    Dict words;
    words.freeze();
    std::unordered_map<int, std::vector<float>> vectors;
    if (!cap_resources(2 << 20)) std::_Exit(1);
    read_pretrained_embeddings(path, words, vectors);
    std::_Exit(0);
  };
  EXPECT_EXIT(read_under_cap(), testing::ExitedWithCode(0), "");
}

TEST(MemoryCap, EsOptions) {
  const Load load = [](const std::string& path) { load_es_options(path); };
  expect_refusal(load, repeated(std::string(1000, ' '), 30'000), "longer than 65536 bytes");
  expect_refusal(load, std::string(60'000, '['), "nests deeper");
}

/// Exits with 0 if an arena can fill most of the address space that the process is allowed.
[[noreturn]] void allocate_near_the_limit() {
  constexpr size_t kLarge = size_t{512} << 20;
  detail::Arena arena(detail::host_device());
  if (!cap_resources(kLarge + kLarge / 2)) std::_Exit(1);
  arena.allocate(kLarge);
  arena.allocate(1024);
  std::_Exit(test::throws_with([&] { arena.allocate(kLarge); }, {"cannot allocate"}) ? 0 : 1);
}

TEST(MemoryCap, AnArenaGivesUpRoomToGrowBeforeItRefusesASmallRequest) {
  EXPECT_EXIT(allocate_near_the_limit(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace dynet
