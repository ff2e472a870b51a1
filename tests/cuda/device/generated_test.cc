// Generated kernels as the driver sees them, and the simulator's own check of races.

#include "cuda/device/fixture.h"
#include "cuda/simulator/simulator.h"
#include "dynet_lite/devices/cuda/generated_kernels.h"
#include "dynet_lite/devices/cuda/member_source.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/scope_exit.h"
#include "dynet_lite/es.h"
#include "dynet_lite/scan.h"
#include "dynet_lite/train/trainers.h"

namespace dynet::detail {
namespace {

TEST(GeneratedKernel, RunsAWholeEpisodeAndIsCompiledOnce) {
  simulator::Controls& controls = simulator::controls();
  const ScopeExit restore([&] { controls = {}; });
  controls = {.counts = {}, .has_nvrtc = true};
  ParameterCollection model;
  const Parameter w = model.add_parameters({5, 5});
  AdamTrainer adam(model);
  ESTrainer es(adam, {.population = 4});
  unsigned steps = 50;
  const auto episode = [&](ComputationGraph& cg) {
    const auto step = [&](const State& x) -> State {
      return {tanh(parameter(cg, w) * noise(x[0], 1))};
    };
    return sum_elems(scan(steps, {ones(cg, {5})}, step)[0]);
  };
  es.minimize(episode);
  controls.counts = {};
  es.minimize(episode);
  EXPECT_EQ(controls.counts.compilations, 0U);
  EXPECT_EQ(controls.counts.generated, 1U);
  EXPECT_LE(controls.counts.kernels + controls.counts.products, 8U);
  EXPECT_EQ(controls.counts.waits, 1U);
}

/// Runs two blocks of two threads on an array `x` in memory and an array `s` that each block
/// shares.
void run_kernel(const std::string& statements) {
  simulator::controls().has_nvrtc = true;
  const ScopeExit restore([] { simulator::controls() = {}; });
  Arrays arrays(gpu_device(0));
  float* x = arrays.put(Floats(4));
  const cuda::MemberArray* list = arrays.put(std::vector<cuda::MemberArray>{{x, 0}});
  arrays.get(x, 1);
  void* kernel = cuda::load_member_kernel(0, detail::join(R"(
      extern "C" __global__ void member(float* const* arrays) {
        __shared__ float s[2];
        float* x = arrays[0];
        const unsigned t = threadIdx.x, i = 2 * blockIdx.x + t;
        s[t] = x[i];)",
                                                          statements, '}'));
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, 0), cudaSuccess);
  cuda::launch_member_kernel(0, kernel, list, 2, 2, stream);
  ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
}

TEST(RaceDeathTest, TheSimulatorFindsEachKind) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  run_kernel("__syncthreads(); x[i] = s[1 - t];");
  EXPECT_DEATH(run_kernel("x[i] = s[1 - t];"), "no two threads");
  EXPECT_DEATH(run_kernel("__syncthreads(); x[i - t] += s[t];"), "no two threads");
  EXPECT_DEATH(run_kernel("__syncthreads(); x[t] += s[t];"), "no two threads");
}

}  // namespace
}  // namespace dynet::detail
