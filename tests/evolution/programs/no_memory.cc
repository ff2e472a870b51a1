// Reads options while memory runs out. A program of its own, because it replaces operator new.

#include <algorithm>
#include <cstdlib>
#include <new>
#include <string>

#include <gtest/gtest.h>

#include "dynet_lite/evolution/options/options.h"

namespace {

/// Every allocation fails once this is 0. None does while it is negative.
long allocations_left = -1;

}  // namespace

void* operator new(size_t bytes) {
  if (allocations_left == 0) throw std::bad_alloc();
  if (allocations_left > 0) --allocations_left;
  void* memory = std::malloc(std::max<size_t>(bytes, 1));
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace dynet {
namespace {

TEST(Config, ThrowsWhereverMemoryRunsOut) {
  const std::string text = R"({"strategy": {"name": "ars", "best_pairs": 2}, "population": 6,
                               "sampler": "gaussian", "columns": {"by_step": 0.5}})";
  unsigned population = 0;
  long failures = 0;
  while (population == 0) {
    allocations_left = failures;
    try {
      population = parse_es_options(text).population;
    } catch (const std::bad_alloc&) {
      ++failures;
    }
    allocations_left = -1;
  }
  EXPECT_GT(failures, 0);
  EXPECT_EQ(population, 6U);
}

}  // namespace
}  // namespace dynet
