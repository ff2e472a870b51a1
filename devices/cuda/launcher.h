#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "dynet_lite/devices/cuda/blas.h"
#include "dynet_lite/devices/cuda/generated_kernels.h"
#include "dynet_lite/devices/cuda/launch.h"

namespace dynet::cuda {

/// The arguments of launch_member_kernel.
struct Generated {
  bool operator==(const Generated&) const = default;

  void* kernel;
  const MemberArray* arrays;
  uint32_t threads;
};

/// All that the driver is told of one launch: the arguments of launch(), or else a product, or else
/// a generated kernel and its grid.
struct Launch {
  bool operator==(const Launch&) const = default;
  bool has_commands() const { return !product && !generated; }

  uint32_t kind = 0;
  const Command* commands = nullptr;
  uint32_t count = 0;
  uint32_t grid = 0;
  std::optional<Gemm> product = {};
  std::optional<Generated> generated = {};
};

/// Issues lists of launches to a stream. A list that keeps coming back becomes a CUDA graph, which
/// costs the host one call. Its GPU must be current for every call.
class Launcher {
 public:
  Launcher(int gpu, cudaStream_t stream) : gpu_(gpu), stream_(stream) {}

  bool has_blas() const { return blas_.has_value(); }
  void start_blas(void* workspace) { blas_.emplace(gpu_, stream_, workspace); }
  void issue(const std::vector<Launch>& launches);

 private:
  struct Known {
    std::vector<Launch> launches;
    uint64_t last_use = 0;
    uint64_t uses = 0;
    cudaGraphExec_t graph = nullptr;
  };

  void issue_each(const std::vector<Launch>& launches) const;
  Known& remember(const std::vector<Launch>& launches);
  /// Null if there is no memory for a graph.
  cudaGraphExec_t capture(const std::vector<Launch>& launches) const;

  int gpu_;
  cudaStream_t stream_;
  std::optional<Blas> blas_;
  std::vector<Known> known_{128};
  uint64_t clock_ = 0;
};

}  // namespace dynet::cuda
