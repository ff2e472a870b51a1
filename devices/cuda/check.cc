#include "dynet_lite/devices/cuda/check.h"

#include "dynet_lite/devices/util/error.h"

namespace dynet::cuda {

void check(cudaError_t status, int gpu, const char* action) {
  if (status == cudaSuccess) return;
  // The runtime also keeps the error for whoever asks next, which may be the program's own code.
  static_cast<void>(cudaGetLastError());
  const std::string cause =
      detail::join("GPU:", gpu, ": cannot ", action, ": ", cudaGetErrorString(status));
  if (status == cudaErrorMemoryAllocation) {
    detail::fail<out_of_memory>(cause, "; use a smaller model, minibatch or graph");
  }
  const char* rebuild = "build dynet_lite with this GPU in CMAKE_CUDA_ARCHITECTURES";
  if (status == cudaErrorNoKernelImageForDevice)
    detail::fail<std::runtime_error>(cause, "; ", rebuild);
  if (status == cudaErrorUnsupportedPtxVersion) {
    detail::fail<std::runtime_error>(cause, "; the driver is older than CUDA ",
                                     CUDART_VERSION / 1000, '.', CUDART_VERSION % 1000 / 10,
                                     ", so update it, or ", rebuild);
  }
  detail::fail<std::runtime_error>(cause);
}

}  // namespace dynet::cuda
