#include "dynet_lite/devices/cuda/launch.h"

#include <cstring>

#include "cuda/simulator/races.h"
#include "cuda/simulator/simulator.h"
#include "dynet_lite/devices/cuda/kernels/command.h"
#include "dynet_lite/devices/util/float_mode.h"

namespace dynet::cuda {
namespace {

/// Item i of a loop runs at turn `i ^ next_order()`, so what depends on the order will show.
__attribute__((no_sanitize("thread"), noinline)) uint32_t next_order() {
  static uint32_t state = 1;
  state = state * 1664525U + 1013904223U;
  return state >> 16;
}

struct HostBlock {
  explicit HostBlock(uint32_t number) {
    std::memset(&shared, 0xFF, sizeof shared);
    simulator::begin_block(number, &shared, sizeof shared);
  }

  template <class Visit>
  void each_thread(const Visit& visit) {
    const uint32_t order = next_order() % kThreads;
    for (uint32_t turn = 0; turn < kThreads; ++turn) {
      simulator::enter_thread(turn ^ order);
      visit(turn ^ order);
    }
    simulator::pass_barrier();
  }

  SharedMemory shared;
  size_t index = 0;
};

void run_grid(uint32_t kind, const Command* commands, uint32_t count, uint32_t grid) {
  const FloatModeScope no_denormals;
  const simulator::RaceCheck races;
  const bool backwards = next_order() % 4 != 0;
  for (uint32_t turn = 0; turn < grid; ++turn) {
    HostBlock block(turn);
    if (kind == kInOrder) run_in_order(commands, count, block);
    AllKernels::visit(kind, [&]<class Kernel>(const Kernel* /*type*/) {
      run_together<Kernel>(commands, count, block, backwards ? grid - 1 - turn : turn, grid);
    });
  }
}

}  // namespace

cudaError_t launch(uint32_t kind, const Command* commands, uint32_t count, uint32_t grid,
                   cudaStream_t stream) {
  using namespace simulator;
  return api_call([&] {
    insist(grid > 0 && grid <= INT32_MAX, "a grid has 1 to 2^31 - 1 blocks");
    insist(count > 0 && is_on_gpu(commands, count * sizeof(Command)), "commands are on the GPU");
    enqueue(
        stream, [=] { run_grid(kind, commands, count, grid); }, controls().counts.kernels);
  });
}

}  // namespace dynet::cuda
