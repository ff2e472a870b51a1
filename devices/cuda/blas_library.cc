#include "dynet_lite/devices/cuda/blas_library.h"

#include <dlfcn.h>

#include "dynet_lite/devices/util/error.h"

namespace dynet::cuda {
namespace {

BlasLibrary load() {
  const std::string name = detail::join("libcublas.so.", CUBLAS_VER_MAJOR);
  void* library = dlopen(name.c_str(), RTLD_LAZY);
  if (library == nullptr) library = dlopen((DYNET_CUDA_LIBRARY_DIR "/" + name).c_str(), RTLD_LAZY);
  if (library == nullptr) {
    detail::fail<std::runtime_error>("GPU: cannot load cuBLAS: ", dlerror(), "; install ", name,
                                     ", or add its folder to LD_LIBRARY_PATH");
  }
  const auto find = [&]<class Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    detail::require<std::runtime_error>(function != nullptr, "GPU: ", name, " lacks ", symbol,
                                        "; install a newer cuBLAS");
  };
  BlasLibrary blas{};
  find(blas.create, "cublasCreate_v2");
  find(blas.destroy, "cublasDestroy_v2");
  find(blas.set_stream, "cublasSetStream_v2");
  find(blas.set_workspace, "cublasSetWorkspace_v2");
  find(blas.set_math_mode, "cublasSetMathMode");
  find(blas.multiply, "cublasSgemm_v2");
  find(blas.multiply_batch, "cublasSgemmStridedBatched");
  find(blas.describe, "cublasGetStatusString");
  return blas;
}

}  // namespace

const BlasLibrary& blas_library() {
  static const BlasLibrary library = load();
  return library;
}

}  // namespace dynet::cuda
