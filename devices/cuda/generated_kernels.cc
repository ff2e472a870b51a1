#include "dynet_lite/devices/cuda/generated_kernels.h"

#include <cuda.h>

#include "dynet_lite/devices/cuda/check.h"
#include "dynet_lite/devices/cuda/nvrtc.h"
#include "dynet_lite/devices/cuda/shared_library.h"

namespace dynet::cuda {
namespace {

/// Before CUDA 12.8 only the driver's own API can load a cubin. It works in the runtime's context.
struct Driver {
  void check(CUresult status, int gpu, const char* action) const {
    if (status == CUDA_SUCCESS) return;
    const char* cause = nullptr;
    if (describe(status, &cause) != CUDA_SUCCESS) cause = "an unknown error";
    detail::fail<std::runtime_error>("GPU:", gpu, ": cannot ", action, ": ", cause);
  }

  const SharedLibrary& library;
  decltype(&cuModuleLoadData) load = library.find("cuModuleLoadData");
  decltype(&cuModuleGetFunction) find = library.find("cuModuleGetFunction");
  decltype(&cuLaunchKernel) launch = library.find("cuLaunchKernel");
  decltype(&cuGetErrorString) describe = library.find("cuGetErrorString");
};

const Driver& driver() {
  static const SharedLibrary library("libcuda.so.1");
  detail::require<std::runtime_error>(library.is_loaded(), "GPU: cannot load ", library.name);
  static const Driver loaded{library};
  return loaded;
}

}  // namespace

void* load_member_kernel(int gpu, const std::string& source) {
  int major = 0;
  int minor = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, gpu), gpu, "be asked");
  check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, gpu), gpu, "be asked");
  const std::optional<Cubin> cubin = compile_cubin(source, 10 * major + minor);
  if (!cubin) return nullptr;
  // Before CUDA 12, choosing a GPU does not yet give a new thread its context.
  check(cudaFree(nullptr), gpu, "be made current");
  CUmodule module = nullptr;
  const CUresult status = driver().load(&module, cubin->image.data());
  if (status == CUDA_ERROR_INVALID_IMAGE || status == CUDA_ERROR_NO_BINARY_FOR_GPU) return nullptr;
  driver().check(status, gpu, "load a kernel");
  CUfunction kernel = nullptr;
  driver().check(driver().find(&kernel, module, "member"), gpu, "load a kernel");
  return kernel;
}

void launch_member_kernel(int gpu, void* kernel, const MemberArray* arrays, uint32_t members,
                          uint32_t threads, cudaStream_t stream) {
  void* arguments[] = {&arrays};
  driver().check(driver().launch(static_cast<CUfunction>(kernel), members, 1, 1, threads, 1, 1, 0,
                                 stream, arguments, nullptr),
                 gpu, "launch a kernel");
}

}  // namespace dynet::cuda
