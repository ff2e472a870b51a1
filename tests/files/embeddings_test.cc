#include "dynet_lite/text/embeddings.h"

#include <unistd.h>

#include <cmath>
#include <thread>

#include <gmock/gmock.h>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/params/collection.h"
#include "support/errors.h"
#include "support/files.h"

namespace dynet {
namespace {

using testing::ElementsAre;

struct WordVectors : testing::Test {
  void read(const std::string& text) {
    dict.clear();
    vectors.clear();
    read_pretrained_embeddings(folder.write("vectors", text), dict, vectors);
  }

  test::ScratchFolder folder;
  Dict dict;
  std::unordered_map<int, std::vector<float>> vectors;
};

TEST_F(WordVectors, AWordMayBeAPhraseANumberOrMissing) {
  read(
      "at name@domain.com 1 2\n. . . 3 4\n1984 5 6\nroute 66 0.5 7\npi 3.14\t8 9\n 1 1\nnan 0 0\n");
  EXPECT_THAT(dict.get_words(),
              ElementsAre("at name@domain.com", ". . .", "1984", "route 66", "pi 3.14", "nan"));
  EXPECT_THAT(vectors[1], ElementsAre(3, 4));
  EXPECT_THAT(vectors[3], ElementsAre(0.5, 7));
  EXPECT_THAT(vectors[4], ElementsAre(8, 9));
}

TEST_F(WordVectors, ALineOfAnotherLengthIsNoPhrase) {
  EXPECT_ERROR(read("a 0.1 0.2\nb 0.3 0.4 0.5\n"), "line 2 has 3 numbers", "tab");
  EXPECT_ERROR(read("a 0.1 0.2\nb 0.3 0.4 c 0.5 0.6\n"), "line 2");
  EXPECT_ERROR(read("2 2\na 1 2 3\nb 4 5 6\n"), "line 2 has 3 numbers", "line 1 says 2");
  EXPECT_ERROR(read("a 1 2\nb c 3\n"), "line 2", "\"c\"");
}

TEST_F(WordVectors, ACutAnywhereBeforeTheLastNumberIsAnError) {
  const std::string text = "2 3\n</s> 0.1 0.2 0.3 \nthe 0.4 0.5 0.6 \n";
  for (size_t size = 0; size <= text.find("0.6"); ++size) {
    EXPECT_ERROR(read(text.substr(0, size)), "vectors") << size;
    EXPECT_EQ(dict.size() + vectors.size(), 0U);
  }
  EXPECT_ERROR(read("3 1\na 1\n"), "promises 3 words, but 1 follow");
}

TEST_F(WordVectors, ABinaryFileIsNamedAsSuch) {
  const float numbers[] = {0.1F, -2};
  const std::string raw(reinterpret_cast<const char*>(numbers), sizeof numbers);
  EXPECT_ERROR(read("1 2\nthe " + raw + '\n'), "word2vec's binary format");
  EXPECT_ERROR(read("\xBA\x16\x4F\x2F\x0C" + raw), "fastText", ".vec");
}

TEST_F(WordVectors, ComeThroughAPipeWhateverTheLineEnds) {
  constexpr int kWords = 30'000;
  for (const char* line_end : {"\n", "\r\n", "\r"}) {
    std::string text;
    for (int i = 0; i < kWords; ++i) text += detail::join('w', i, ' ', i, " 1", line_end);
    EXPECT_ERROR(read(text + "w 1"), "line 30001 has 1");

    int ends[2];
    ASSERT_EQ(pipe(ends), 0);
    std::thread writer([&] {
      EXPECT_EQ(write(ends[1], text.data(), text.size()), std::ssize(text));
      close(ends[1]);
    });
    dict.convert("w29999");
    dict.freeze();
    read_pretrained_embeddings(detail::join("/dev/fd/", ends[0]), dict, vectors);
    writer.join();
    close(ends[0]);
    EXPECT_THAT(vectors, ElementsAre(testing::Pair(0, ElementsAre(29999, 1))));
  }
}

TEST_F(WordVectors, WhatIsSavedLoads) {
  ParameterCollection model;
  LookupParameter table = model.add_lookup_parameters(3, {1}, ParameterInitFromVector({1, 2, 3}));
  const std::string path = folder.path("saved");
  dict.convert("7");
  dict.convert("New York");
  save_pretrained_embeddings(path, dict, table);
  const std::string text = test::read_file(path);
  read(text);
  EXPECT_THAT(dict.get_words(), ElementsAre("7", "New York"));
  EXPECT_THAT(vectors[0], ElementsAre(1));

  table.initialize(1, {NAN});
  EXPECT_ERROR(save_pretrained_embeddings(path, dict, table), "New York", "nan");
  table.initialize(1, {2});
  dict.convert("route 66");
  EXPECT_ERROR(save_pretrained_embeddings(path, dict, table), "route 66");
  EXPECT_EQ(test::read_file(path), text);
}

TEST_F(WordVectors, ASentenceThatIsRefusedAddsNothing) {
  Dict frozen;
  frozen.freeze();
  std::vector<int> source = read_sentence("\uFEFFthe the", dict);
  std::vector<int> target;
  EXPECT_ERROR(read_sentence_pair("a cat ||| chat", source, dict, target, frozen), "chat");
  EXPECT_THAT(source, ElementsAre(0, 0));
  EXPECT_THAT(dict.get_words(), ElementsAre("the"));
  EXPECT_FALSE(dict.contains("cat"));
}

}  // namespace
}  // namespace dynet
