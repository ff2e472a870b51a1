// What only the simulator can show: how many calls the driver gets, and what follows if one fails.

#include "cuda/device/fixture.h"
#include "cuda/simulator/races.h"
#include "cuda/simulator/simulator.h"
#include "dynet_lite/devices/update.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/expr.h"
#include "dynet_lite/function.h"
#include "dynet_lite/params/collection.h"

namespace dynet::detail {
namespace {

using simulator::controls;

/// For all of this program, whose tests of the primitives reach all of the device's host code.
const struct Hiding {
  Hiding() {
    simulator::hide_gpu_memory();
    simulator::check_races();
  }
} kHiding;

class SimulatedGpu : public testing::Test {
 protected:
  static constexpr size_t kSide = 104;
  static constexpr size_t kSize = kSide * kSide;

  SimulatedGpu() { start_counting(); }
  ~SimulatedGpu() override { controls() = {}; }

  void start_counting() {
    arrays.get(x, 1);
    counts = {};
  }

  /// Three launches, one of them by cuBLAS. Each `variant` gives it another product.
  float step(float value, size_t variant = 0) {
    gpu.fill(x, kSize, value);
    gpu.multiply({kSide, kSide, kSide, {x, kSide}, {x, kSide}, y + variant});
    gpu.move({y + variant, 0, {x, true}, 0, kSize, 1});
    return arrays.get(x, 1)[0];
  }

  Device& gpu = gpu_device(0);
  Arrays arrays{gpu};
  float* x = arrays.put(Floats(kSize));
  float* y = arrays.put(Floats(kSize + 1000));
  simulator::Counts& counts = controls().counts;
};

TEST_F(SimulatedGpu, SmallDependentWorkIsOneUploadOneLaunchAndOneWait) {
  gpu.copy(x, Floats{2}.data(), sizeof(float));
  for (size_t i = 0; i < 20; ++i) {
    gpu.multiply({1, 1, 1, {x, 1}, {x + i, 1}, y});
    gpu.move({y, 0, {x + i + 1}, 0, 1, 1});
  }
  EXPECT_EQ(counts.uploads + counts.kernels + counts.waits, 0U);
  EXPECT_EQ(arrays.get(x + 20, 1)[0], 1 << 21);
  EXPECT_EQ(counts.uploads, 1U);
  EXPECT_EQ(counts.kernels, 1U);
  EXPECT_EQ(counts.waits, 1U);
}

TEST_F(SimulatedGpu, PrefetchedValuesArriveWithAnyWaitAndAreReadOnce) {
  gpu.fill(x, kSize, 1);
  gpu.prefetch(x, kSize);
  arrays.get(y, 1);
  EXPECT_EQ(arrays.get(x, kSize), Floats(kSize, 1));
  EXPECT_EQ(counts.waits, 1U);
  gpu.fill(x, kSize, 2);
  EXPECT_EQ(arrays.get(x, kSize), Floats(kSize, 2));
  gpu.fill(x, kSize, 3);
  gpu.prefetch(x, kSize);
  EXPECT_EQ(arrays.get(x, kSize), Floats(kSize, 3));
}

TEST_F(SimulatedGpu, IndependentProductsShareALaunch) {
  for (size_t i = 0; i < 300; ++i) gpu.multiply({6, 6, 6, {x, 6}, {x + i, 6}, y + 36 * i});
  arrays.get(y, 1);
  EXPECT_EQ(counts.kernels, 1U);
}

TEST_F(SimulatedGpu, AllParametersTakeOneLaunchForTheirNormsAndOneToUpdate) {
  const unsigned rows[] = {3, 1};
  std::vector<UpdateTarget> targets;
  std::vector<Update> updates;
  for (size_t i = 0; i < 30; ++i) {
    targets.push_back({x + 200 * i, y + 200 * i, {}, 50, 2, i % 2 == 0 ? rows : nullptr});
    updates.push_back({{}, targets.back()});
  }
  double norms[30];
  gpu.squared_gradient_norms(targets, norms);
  gpu.update(updates);
  EXPECT_EQ(counts.waits, 1U);
  arrays.get(x, 1);
  EXPECT_EQ(counts.kernels, 2U);
}

TEST_F(SimulatedGpu, ARepeatedStepBecomesOneGraphLaunch) {
  for (int i = 0; i < 3; ++i) step(1);
  start_counting();
  for (int value = 2; value < 7; ++value) EXPECT_EQ(step(value), value + kSide * value * value);
  EXPECT_EQ(counts.graph_launches, 5U);
  EXPECT_EQ(counts.kernels + counts.products + counts.graphs_made, 0U);
}

TEST_F(SimulatedGpu, ACallOfAFunctionIsOneGraphLaunch) {
  constexpr unsigned kWidth = 128;
  ParameterCollection model;
  const Parameter w = model.add_parameters({kWidth, kWidth}, ParameterInitIdentity(), "", &gpu);
  ComputationGraph cg;
  Floats values(size_t{kWidth} * kWidth, 1);
  const Expression in = input(cg, Dim({kWidth}, kWidth), values, &gpu);
  const Expression doubled = noise(2.F * (parameter(cg, w) * in), 0.F);
  Function step({in}, {parameter(cg, w) * rectify(doubled)});
  for (int call = 0; call < 4; ++call) step.run({values}, {values});
  start_counting();
  for (int call = 0; call < 5; ++call) step.run({values}, {values});
  EXPECT_EQ(values, Floats(values.size(), 1 << 9));
  EXPECT_EQ(counts.graph_launches, 5U);
  EXPECT_EQ(counts.kernels + counts.products + counts.graphs_made, 0U);
}

TEST_F(SimulatedGpu, GraphsThatFallOutOfUseAreFreed) {
  for (int i = 0; i < 3; ++i) step(1, 1);
  for (size_t variant = 2; variant < 140; ++variant) step(1, variant);
  EXPECT_EQ(counts.graphs_made, 1U);
  EXPECT_GE(counts.graphs_destroyed, 1U);
  EXPECT_EQ(step(2, 1), 2 + kSide * 4);
}

TEST_F(SimulatedGpu, MemoryThatWasJustReleasedServesTheNextAllocation) {
  controls().memory_bytes = size_t{200} << 20;
  for (int i = 0; i < 2; ++i) {
    const Buffer large(gpu, size_t{100} << 20);
    gpu.fill(large.floats(), 1, 0);
    EXPECT_THROW(Buffer(gpu, size_t{101} << 20), out_of_memory);
  }
}

TEST_F(SimulatedGpu, AShortageThatLosesWorkIsNotReportedAsOneToRetry) {
  controls().failure = cudaErrorMemoryAllocation;
  size_t losses = 0;
  for (size_t call = 1; call < 12; ++call) {
    gpu.fill(x, 1, static_cast<float>(call));
    controls().calls_until_failure = call;
    bool lost = false;
    try {
      arrays.get(x, 1);
    } catch (const std::runtime_error& error) {
      lost = dynamic_cast<const out_of_memory*>(&error) == nullptr;
    }
    controls().calls_until_failure = 0;
    losses += lost ? 1 : 0;
    EXPECT_TRUE(arrays.get(x, 1)[0] == static_cast<float>(call) || lost) << "call " << call;
  }
  EXPECT_GT(losses, 0U);
}

TEST_F(SimulatedGpu, TheFailureOfAnyCallIsThrownAndTheNextStepWorks) {
  Arrays peer(gpu_device(1));
  float* far = peer.put(Floats(1));
  size_t call = 1;
  for (;; ++call) {
    controls().calls_until_failure = call;
    bool thrown = false;
    try {
      const Buffer temporary(gpu, 4);
      for (int i = 0; i < 4; ++i) step(1, 200 + call);
      gpu.copy(far, x, sizeof(float));
    } catch (const std::runtime_error& error) {
      thrown = std::string(error.what()).ends_with("simulated failure");
    }
    const bool failed = std::exchange(controls().calls_until_failure, 0) == 0;
    ASSERT_EQ(thrown, failed) << "call " << call;
    ASSERT_EQ(step(2), 2 + kSide * 4) << "call " << call;
    if (!failed) break;
  }
  EXPECT_GT(call, 50U);
}

}  // namespace
}  // namespace dynet::detail
