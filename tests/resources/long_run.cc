#include <malloc.h>

#include <algorithm>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "dynet_lite/expr.h"
#include "dynet_lite/params/collection.h"
#include "dynet_lite/train/trainers.h"
#include "resources/process.h"

namespace dynet {
namespace {

using test::resident_bytes;

TEST(LongRun, AMillionStepsOnChangingGraphsLeaveMemoryFlat) {
  constexpr unsigned kSteps = 1'000'000;
  constexpr unsigned kWords = 50;
  constexpr unsigned kWidth = 8;
  ParameterCollection model;
  const LookupParameter words = model.add_lookup_parameters(kWords, {kWidth});
  const Parameter weights = model.add_parameters({kWidth, kWidth});
  AdamTrainer trainer(model);
  std::minstd_rand engine(1);
  const auto below = [&](unsigned limit) { return static_cast<unsigned>(engine() % limit); };

  size_t early_peak = 0;
  size_t late_peak = 0;
  for (unsigned step = 0; step < kSteps; ++step) {
    // The minibatch, the depth, the ops and the slice vary, and no constant comes twice.
    std::vector<unsigned> minibatch(1 + below(6));
    for (unsigned& word : minibatch) word = below(kWords);
    ComputationGraph cg;
    Expression state = lookup(cg, words, minibatch);
    for (unsigned depth = below(4); depth > 0; --depth) {
      state = below(2) == 0 ? tanh(parameter(cg, weights) * state) : dropout(state, 0.1F);
    }
    const Expression miss = pick_range(state, 0, 1 + below(kWidth)) - 1e-6F * step;
    const Expression loss = sum_batches(squared_norm(miss));
    cg.forward(loss);
    cg.backward(loss);
    trainer.update();

    if (step % 500 != 0) continue;
    size_t& peak = step < kSteps / 5 ? early_peak : late_peak;
    peak = std::max(peak, resident_bytes());
  }
  ASSERT_GT(early_peak, 0U);
  EXPECT_LT(late_peak, early_peak + kSteps) << "memory grew by more than a byte a step";
}

TEST(LongRun, AMillionCollectionsLeaveMemoryFlat) {
  const size_t before = mallinfo2().uordblks;
  for (int i = 0; i < 500'000; ++i) {
    ParameterCollection model;
    ParameterCollection child = model.add_subcollection();
    if (i % 100 == 0) child.add_parameters({100}, ParameterInitConst(0));
  }
  EXPECT_LT(mallinfo2().uordblks, before + 100'000);
}

}  // namespace
}  // namespace dynet
