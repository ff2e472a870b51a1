#include "dynet_lite/train/state_archive.h"

#include <sstream>
#include <string>
#include <vector>

#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <gmock/gmock.h>

#include "support/errors.h"

namespace dynet {
namespace {

struct Fields {
  void transfer_state(StateArchive& archive) { archive(count, flag, name, numbers); }
  bool operator==(const Fields&) const = default;

  uint64_t count = 0;
  bool flag = false;
  std::string name;
  std::vector<float> numbers = std::vector<float>(2);
};

std::string saved_fields(Fields fields) {
  std::ostringstream out;
  StateArchive{out}(fields);
  return out.str();
}

Fields loaded_fields(const std::string& bytes) {
  std::istringstream in(bytes);
  Fields fields;
  StateArchive{in, "test"}(fields);
  return fields;
}

TEST(StateArchives, HaveTheBytesOfABoostArchiveAndReadThemBack) {
  const Fields fields{7, true, std::string(10'000, 'x'), {0.5F, -2}};
  std::ostringstream boosts;
  boost::archive::binary_oarchive archive(boosts, boost::archive::no_header);
  archive << fields.count << fields.flag << fields.name << fields.numbers;
  EXPECT_TRUE(saved_fields(fields) == boosts.str());
  EXPECT_TRUE(loaded_fields(boosts.str()) == fields);
}

TEST(StateArchives, RefuseDamagedSizes) {
  EXPECT_ERROR(loaded_fields(saved_fields({.name = "", .numbers = {1, 2, 3}})), "test",
               "3 numbers");
  std::string bytes = saved_fields({});
  bytes[sizeof(uint64_t) + 1 + 6] = 1;  // The name is now 2^48 bytes long.
  EXPECT_ERROR(loaded_fields(bytes), "test", "cut short");

  std::istringstream in(saved_fields({.count = 11, .name = ""}));
  std::vector<float> numbers;
  EXPECT_ERROR(StateArchive{in}.transfer_size(numbers, 10), "11 items", "at most 10");
}

TEST(StateArchives, GrowAListOnlyAsItsItemsArrive) {
  std::vector<std::string> words(10000);
  for (size_t i = 0; i < words.size(); ++i) words[i] = std::to_string(i);
  std::ostringstream out;
  StateArchive{out}.list(words, words.size());

  std::vector<std::string> loaded(3, "old");
  std::istringstream whole(out.str());
  StateArchive{whole}.list(loaded, words.size());
  EXPECT_EQ(loaded, words);

  std::string bytes = out.str();
  bytes[3] = 1;  // It now claims over 2^24 words.
  std::istringstream damaged(bytes);
  EXPECT_ERROR(StateArchive{damaged}.list(loaded, SIZE_MAX), "cut short");
  EXPECT_LT(loaded.capacity(), 4 * words.size());
}

}  // namespace
}  // namespace dynet
