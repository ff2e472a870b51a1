#pragma once

// Two GPUs on the host, for the real CUDA device to drive. A program that is linked with these
// files gets them in the place of the CUDA runtime, of cuBLAS, of the driver and of launch.cu. They
// are as unforgiving as the documentation allows: work waits until the host waits for it, threads
// and blocks run in changing orders, new memory holds NaN, and going past its end faults. A call
// that breaks one of its rules aborts.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdlib>
#include <functional>

namespace dynet::simulator {

struct Counts {
  /// Launches that the host made itself, outside a graph.
  size_t kernels = 0, products = 0, generated = 0;
  size_t compilations = 0;
  size_t graphs_made = 0, graphs_destroyed = 0, graph_launches = 0;
  size_t uploads = 0, waits = 0;
};

struct Controls {
  Counts counts;
  /// For each GPU.
  size_t memory_bytes = size_t{4} << 30;
  /// If not 0, it counts calls down, and the one that reaches 0 fails with `failure`.
  size_t calls_until_failure = 0;
  cudaError_t failure = cudaErrorUnknown;
  /// Whether generated kernels can be compiled. That takes a second each.
  bool has_nvrtc = std::getenv("DYNET_TEST_NVRTC") != nullptr;
};

/// For use while no other thread makes a call.
Controls& controls();
/// From now on the host faults on a GPU's memory. It makes each wait slow.
void hide_gpu_memory();

// The rest is what the simulator's own files share.

void insist(bool rule_holds, const char* rule);
/// Whether the stretch lies within one allocation of the current GPU.
bool is_on_gpu(const void* first, size_t bytes);
/// Runs `call` under the simulator's lock, unless it is the call that is to fail.
cudaError_t api_call(const std::function<void()>& call);
/// Adds work to a stream of the current GPU, or else to the graph that the stream is capturing.
void enqueue(cudaStream_t stream, std::function<void()> work, size_t& count);
bool is_capturing(cudaStream_t stream);

}  // namespace dynet::simulator
