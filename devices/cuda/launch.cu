// The only file that nvcc compiles, and the only code of the kernels that never runs on the host.

#include "dynet_lite/devices/cuda/kernels/command.h"
#include "dynet_lite/devices/cuda/launch.h"

namespace dynet::cuda {
namespace {

struct GpuBlock {
  template <class Visit>
  __device__ __forceinline__ void each_thread(const Visit& visit) {
    visit(threadIdx.x);
    __syncthreads();
  }

  SharedMemory& shared;
  size_t index;
};

/// Three cap the registers of a thread at 80, so that enough loads are in flight. A product would
/// spill under that cap.
template <class Kernel>
constexpr int kBlocksPerMultiprocessor = std::is_same_v<Kernel, SmallProduct> ? 2 : 3;

template <class Kernel>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor<Kernel>)
    together(const Command* commands, uint32_t count) {
  __shared__ SharedMemory shared;
  GpuBlock block{shared, 0};
  run_together<Kernel>(commands, count, block, blockIdx.x, gridDim.x);
}

__global__ void __launch_bounds__(kThreads) in_order(const Command* commands, uint32_t count) {
  __shared__ SharedMemory shared;
  GpuBlock block{shared, 0};
  run_in_order(commands, count, block);
}

using EntryPoint = void (*)(const Command*, uint32_t);

template <class... Kernels>
EntryPoint entry_point(KernelList<Kernels...> /*list*/, uint32_t kind) {
  static const EntryPoint by_kind[] = {together<Kernels>...};
  return kind == kInOrder ? in_order : by_kind[kind];
}

}  // namespace

cudaError_t launch(uint32_t kind, const Command* commands, uint32_t count, uint32_t grid,
                   cudaStream_t stream) {
  void* arguments[] = {&commands, &count};
  return cudaLaunchKernel(reinterpret_cast<const void*>(entry_point(AllKernels{}, kind)),
                          dim3(grid), dim3(kThreads), arguments, 0, stream);
}

}  // namespace dynet::cuda
