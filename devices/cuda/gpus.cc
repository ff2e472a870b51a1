#include "dynet_lite/devices/gpus.h"

#include <map>

#include "dynet_lite/devices/cuda/cuda_device.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet::detail {
namespace {

struct Census {
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
};

const Census& census() {
  static const Census found;
  return found;
}

}  // namespace

int gpu_count() { return census().status == cudaSuccess ? census().count : 0; }

std::string why_no_gpu() {
  const cudaError_t status = census().status;
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    return join("this machine has no NVIDIA driver for CUDA ", CUDART_VERSION / 1000,
                "; install one, or use the CPU");
  }
  return join("CUDA says: ", cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status),
              "; check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the CPU");
}

Device& gpu_device(int ordinal) {
  const int count = gpu_count();
  if (count == 0) fail<std::runtime_error>("there is no GPU:", ordinal, ", as ", why_no_gpu());
  require<std::runtime_error>(ordinal >= 0 && ordinal < count, "there is no GPU:", ordinal,
                              "; use GPU:0 to GPU:", count - 1);
  // Never destroyed: parameters with static storage release their memory through them at exit.
  static std::mutex mutex;
  static auto& devices = *new std::map<int, cuda::CudaDevice>;
  const std::lock_guard lock(mutex);
  return devices.try_emplace(ordinal, ordinal).first->second;
}

}  // namespace dynet::detail
