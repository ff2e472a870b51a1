#pragma once

// Kernels read their arguments from the GPU's memory, not from their launch. So one launch can run
// many of them, and a CUDA graph can be replayed on new pointers, sizes and rates.

#include <type_traits>

#include "dynet_lite/devices/cuda/kernels/moves.h"
#include "dynet_lite/devices/cuda/kernels/noise.h"
#include "dynet_lite/devices/cuda/kernels/pair_ranks.h"
#include "dynet_lite/devices/cuda/kernels/product.h"
#include "dynet_lite/devices/cuda/kernels/program.h"
#include "dynet_lite/devices/cuda/kernels/selection.h"
#include "dynet_lite/devices/cuda/kernels/softmax.h"
#include "dynet_lite/devices/cuda/kernels/update.h"
#include "dynet_lite/devices/cuda/kernels/windows.h"

namespace dynet::cuda {

template <class... Kernels>
struct KernelList {
  /// The kind of a kernel is its place in the list.
  template <class Kernel>
  static constexpr uint32_t kind_of() {
    static_assert((std::is_same_v<Kernel, Kernels> || ...));
    uint32_t kind = 0;
    static_cast<void>(((std::is_same_v<Kernel, Kernels> || (++kind, false)) || ...));
    return kind;
  }

  /// Calls `visit` with a null pointer to the kernel of that kind.
  template <class Visit>
  DYNET_FORMULA static void visit(uint32_t kind, const Visit& visit) {
    uint32_t index = 0;
    static_cast<void>(
        ((index++ == kind && (visit(static_cast<const Kernels*>(nullptr)), true)) || ...));
  }
};

using AllKernels =
    KernelList<Fill, CopyBytes, MoveRuns, SumRuns, Spread, Gather, Scatter, AddOffsets, FillNoise,
               ProgramPass, SmallProduct, Select, FindRepeats, AddSelected, Rank, SortWinners,
               RankPairs, SoftmaxValue, SoftmaxGradient, ExtractPatches, AddPatches, MaxPool,
               MaxPoolGradient, SquaredNorm, ApplyUpdate>;

/// A kernel with its arguments.
struct Command {
  template <class Kernel>
  DYNET_FORMULA Kernel as() const {
    return *reinterpret_cast<const Kernel*>(arguments);
  }

  uint32_t kind;
  /// Its blocks, among those of the commands that run together with it.
  uint32_t first_block, blocks;
  alignas(16) std::byte arguments[192];
};

/// Runs the share that falls to block `own` of `grid`, of commands that are independent.
template <class Kernel, class Block>
DYNET_FORMULA void run_together(const Command* commands, uint32_t count, Block& block, size_t own,
                                size_t grid) {
  const size_t total = commands[count - 1].first_block + commands[count - 1].blocks;
  for (size_t index = own; index < total; index += grid) {
    uint32_t low = 0;
    for (uint32_t high = count; high - low > 1;) {
      const uint32_t middle = (low + high) / 2;
      (commands[middle].first_block <= index ? low : high) = middle;
    }
    block.index = index - commands[low].first_block;
    run_block(commands[low].as<Kernel>(), block);
  }
}

/// Runs commands one after another in a single block, where a barrier is all that parts them.
template <class Block>
DYNET_FORMULA void run_in_order(const Command* commands, uint32_t count, Block& block) {
  for (const Command* command = commands; command < commands + count; ++command) {
    AllKernels::visit(command->kind, [&](const auto* type) {
      const auto kernel = command->as<std::decay_t<decltype(*type)>>();
      for (block.index = 0; block.index < command->blocks; ++block.index) run_block(kernel, block);
    });
  }
}

}  // namespace dynet::cuda
