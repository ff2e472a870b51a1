#include <fstream>

#include <gmock/gmock.h>

#include "evolution/fixtures.h"
#include "support/errors.h"
#include "support/files.h"

namespace dynet::test {
namespace {

TEST(Config, ReadsEveryOption) {
  const ESOptions options = parse_es_options(R"({
    "population": 33, "sigma": 0.5, "rank": 2,
    "strategy": {"name": "openai_es", "mirrored": false},
    "shaping": "raw_fitness",  // A comment.
    "schedule": {"name": "exponential_decay", "rate": 0.5, "least": 0.125},
    "sampler": {"name": "cached_gaussian", "seed": 4, "std": 2, "cache_size": 1000},
    "columns": {"by_run": 0.9, "by_step": 0.8, "by_example": 0.7},
    "independent_noise": true, "slice": 11, "min_sigma": 1e-3, "seed": 18446744073709551615})");
  EXPECT_EQ(options.population, 33);
  EXPECT_EQ(options.sigma, 0.5F);
  EXPECT_EQ(options.rank, 2);
  EXPECT_FALSE(options.strategy()->traits().mirrored);
  float utilities[2];
  options.shaping({7.0, 1.0}, utilities);
  EXPECT_EQ(utilities[0], 3);
  EXPECT_EQ(options.schedule(1, 1), 0.5F);
  EXPECT_EQ(options.schedule(1, 9), 0.125F);
  EXPECT_ERROR(options.sampler->key_of(0, 1001), "table of 1000");
  EXPECT_EQ(options.sampler->config().seed, 4);
  EXPECT_EQ(options.sampler->config().std, 2);
  EXPECT_EQ(options.columns.by_run, 0.9);
  EXPECT_EQ(options.columns.by_step, 0.8);
  EXPECT_EQ(options.columns.by_example, 0.7);
  EXPECT_TRUE(options.independent_noise);
  EXPECT_EQ(options.slice, 11);
  EXPECT_EQ(options.min_sigma, 1e-3F);
  EXPECT_EQ(options.seed, ~uint64_t{0});
}

TEST(Config, NamesEveryStrategyAndKeepsTheDefaults) {
  for (const std::string name :
       {"openai_es", "pgpe", "ars", "guided_es", "snes", "sep_cma_es", "cma_es"}) {
    const ESOptions options = parse_es_options(R"({"strategy": ")" + name + "\"}", {.sigma = 3});
    EXPECT_EQ(options.strategy()->traits().name, name);
    EXPECT_EQ(options.sigma, 3);
  }
}

TEST(Config, ReadsALinearDecay) {
  const ESOptions options =
      parse_es_options(R"({"schedule": {"name": "linear_decay", "generations": 4, "last": 0.5}})");
  EXPECT_EQ(options.schedule(1, 1), 0.875F);
  EXPECT_EQ(options.schedule(1, 9), 0.5F);
}

TEST(Config, AnErrorNamesTheKeyAndWhatIsAllowed) {
  const auto parse = [](const std::string& text) { parse_es_options(text); };
  EXPECT_ERROR(parse(R"({"popsize": 4})"), "\"popsize\" is unknown", "population, sigma");
  EXPECT_ERROR(parse(R"({"strategy": {"name": "ars", "b": 1}})"), "strategy.b", "best_pairs");
  EXPECT_ERROR(parse(R"({"strategy": "cma"})"), "strategy.name", "cma_es");
  EXPECT_ERROR(parse(R"({"strategy": {"name": 3}})"), "strategy.name is 3");
  EXPECT_ERROR(parse(R"({"strategy": {}})"), "lacks the key \"name\"");
  EXPECT_ERROR(parse(R"({"schedule": "linear_decay"})"), "lacks the key \"generations\"");
  EXPECT_ERROR(parse(R"({"columns": 0.5})"), "columns is 0.5", "object");
  EXPECT_ERROR(parse(R"({"columns": "all"})"), "columns is \"all\"", "object");
  EXPECT_ERROR(parse(R"({"sigma": "0.1"})"), "sigma is \"0.1\"", "a number");
  EXPECT_ERROR(parse(R"({"sigma": 1e60})"), "sigma is 1e+60");
  EXPECT_ERROR(parse(R"({"sigma": null})"), "sigma is null");
  EXPECT_ERROR(parse(R"({"sigma": -1})"), "sigma is -1", "above 0");
  EXPECT_ERROR(parse(R"({"population": -2})"), "population is -2", "whole number");
  EXPECT_ERROR(parse(R"({"population": 2.5})"), "population is 2.5", "whole number");
  EXPECT_ERROR(parse(R"({"population": 4294967298})"), "population", "4294967295");
  EXPECT_ERROR(parse(R"({"population": 7})"), "population is 7", "even");
  EXPECT_ERROR(parse(R"({"independent_noise": 1})"), "true or false");
  EXPECT_ERROR(parse(R"({"columns": {"by_step": 2}})"), "by_step is 2", "up to 1");
  EXPECT_ERROR(parse(R"({"strategy": {"name": "guided_es", "alpha": 2}})"), "alpha is 2", "0 to 1");
  EXPECT_ERROR(parse(R"({"rank": 1, "rank": 2})"), "\"rank\" comes twice");
  EXPECT_ERROR(parse("{\n\"rank\": 1,\n}"), "not valid JSON", "line 3");
  EXPECT_ERROR(parse("[]"), "object");
  EXPECT_ERROR(parse(R"({"sigma": [1, {"rank": 2}], "seed": 3})"), "sigma is an array");
  EXPECT_ERROR(parse(R"({"columns.by_run": 0.5})"), "is unknown");
  EXPECT_ERROR(parse(std::string(10000, '[')), "nests deeper");
  EXPECT_ERROR(parse(std::string(100000, ' ')), "longer than");
  EXPECT_ERROR(parse(std::string("{\0}\0", 4)), "UTF-16");
}

TEST(Config, ReadsAFileAsPeopleSaveIt) {
  const ScratchFolder folder;
  const std::string path = folder.path("options.json");
  std::ofstream(path) << "\xEF\xBB\xBF{\r\n\r\n\t\"population\": 64.0,\r\n\"seed\": 1e3\r\n}\r\n";
  EXPECT_EQ(load_es_options(path).population, 64);
  EXPECT_EQ(load_es_options(path).seed, 1000);
  std::ofstream(path) << R"({"rank": true})";
  EXPECT_ERROR(load_es_options(path), path, "rank is true");
  EXPECT_ERROR(load_es_options(path + "x"), "cannot read", path);
  EXPECT_ERROR(load_es_options(TEST_DATA_DIR), "cannot read");
}

}  // namespace
}  // namespace dynet::test
