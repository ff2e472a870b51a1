// How much memory models and graphs take, and that they give it back.

#include <malloc.h>

#include <cmath>
#include <cstdlib>
#include <thread>

#include <gtest/gtest.h>

#include "dynet_lite/devices/threads.h"
#include "dynet_lite/expr.h"
#include "dynet_lite/params/collection.h"
#include "dynet_lite/runtime/init.h"
#include "dynet_lite/train/trainers.h"
#include "resources/process.h"
#include "support/errors.h"

namespace dynet {
namespace {

class Footprint : public testing::Test {
 protected:
  Footprint() {
    cleanup();
    before_ = resident_megabytes();
  }

  double megabytes_taken() const { return resident_megabytes() - before_; }

  static double resident_megabytes() {
    malloc_trim(0);
    return 1e-6 * static_cast<double>(test::resident_bytes());
  }
  static void run_huge_graph() {
    ComputationGraph cg;
    cg.forward(pickneglogsoftmax(ones(cg, {30'000'000}), 0U));
  }

 private:
  double before_ = 0;
};

TEST_F(Footprint, ATableUnderAdamTakesFourTimesItsWeights) {
  ParameterCollection model;
  const LookupParameter table = model.add_lookup_parameters(5'000'000, {8}, ParameterInitConst(1));
  AdamTrainer trainer(model);
  trainer.sparse_updates_enabled = false;
  ComputationGraph cg;
  cg.backward(sum_elems(lookup(cg, table, 7U)));
  trainer.update();
  EXPECT_LT(megabytes_taken(), 4 * 160 + 20);
}

TEST_F(Footprint, WeightsThatAreOnlyReadTakeNoMore) {
  ParameterCollection model;
  const LookupParameter table = model.add_lookup_parameters(2'500'000, {8}, ParameterInitConst(1));
  const Parameter matrix = model.add_parameters({2'500'000, 8}, ParameterInitConst(1));
  const Parameter head = model.add_parameters({8});
  AdamWTrainer trainer(model);
  for (int step = 0; step < 2; ++step) {
    ComputationGraph cg;
    const Expression x = const_lookup(cg, table, 7U) + pick(const_parameter(cg, matrix), 7U);
    cg.backward(dot_product(parameter(cg, head), x));
    trainer.update();
    model.reset_gradient();
  }
  EXPECT_LT(megabytes_taken(), 160 + 20);
}

TEST_F(Footprint, OneHugeGraphLeavesNothingOnAnyThread) {
  detail::set_thread_count(1);
  ComputationGraph alive;
  std::thread(run_huge_graph).join();
  EXPECT_LT(megabytes_taken(), 20);
  alive.forward(sum_elems(ones(alive, {30'000'000})));
  alive.clear();
  EXPECT_LT(megabytes_taken(), 20);
}

TEST_F(Footprint, AGraphOfManyNodesLeavesNothing) {
  {
    ComputationGraph cg;
    Expression x = ones(cg, {1});
    for (int i = 0; i < 300'000; ++i) x = x + static_cast<float>(i);
    cg.backward(x, true);
  }
  EXPECT_LT(megabytes_taken(), 20);
}

TEST_F(Footprint, RepeatedHugeGraphsGiveWayToSmallOnesAndToCleanup) {
  detail::set_thread_count(1);
  for (int i = 0; i < 2; ++i) run_huge_graph();
  EXPECT_GT(megabytes_taken(), 100);
  for (int i = 0; i < 100; ++i) ComputationGraph();
  EXPECT_LT(megabytes_taken(), 20);
  for (int i = 0; i < 2; ++i) run_huge_graph();
  cleanup();
  EXPECT_LT(megabytes_taken(), 20);
}

/// Exits with 0 if, after minibatches that do not fit, a smaller one gives its gradient alone.
[[noreturn]] void shrink_the_minibatch() {
  detail::set_thread_count(1);
  ParameterCollection model;
  const Parameter w = model.add_parameters({64, 64}, ParameterInitIdentity());
  const Parameter last = model.add_parameters({1, 64}, ParameterInitConst(1));
  if (!test::cap_resources(size_t{400} << 20, 60)) std::_Exit(1);
  int failures = 0;
  for (unsigned batch = 400'000;; batch = batch / 4 * 3, ++failures) {
    const auto step = [&] {
      ComputationGraph cg;
      Expression h = ones(cg, Dim({64}, batch));
      for (int layer = 0; layer < 3; ++layer) h = rectify(parameter(cg, w) * h);
      cg.backward(mean_batches(parameter(cg, last) * h));
    };
    if (test::throws_with(step, {"cannot allocate"})) continue;
    SimpleSGDTrainer trainer(model, 1);
    trainer.clipping_enabled = false;
    trainer.update();
    const bool is_right = std::abs(as_vector(*last.values())[0]) < 0.01;
    std::_Exit(failures > 0 && batch > 30'000 && is_right ? 0 : 1);
  }
}

TEST_F(Footprint, ASmallerMinibatchFitsAfterRunningOut) {
  EXPECT_EXIT(shrink_the_minibatch(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace dynet
