#include "dynet_lite/devices/cuda/blas_library.h"

#include "dynet_lite/devices/cuda/shared_library.h"

namespace dynet::cuda {
namespace {

BlasLibrary load() {
  const SharedLibrary library(detail::join("libcublas.so.", CUBLAS_VER_MAJOR));
  if (!library.is_loaded()) {
    detail::fail<std::runtime_error>("GPU: cannot load cuBLAS: ", dlerror(), "; install ",
                                     library.name, ", or add its folder to LD_LIBRARY_PATH");
  }
  BlasLibrary blas{};
  library.find(blas.create, "cublasCreate_v2");
  library.find(blas.destroy, "cublasDestroy_v2");
  library.find(blas.set_stream, "cublasSetStream_v2");
  library.find(blas.set_workspace, "cublasSetWorkspace_v2");
  library.find(blas.set_math_mode, "cublasSetMathMode");
  library.find(blas.multiply, "cublasSgemm_v2");
  library.find(blas.multiply_batch, "cublasSgemmStridedBatched");
  library.find(blas.describe, "cublasGetStatusString");
  return blas;
}

}  // namespace

const BlasLibrary& blas_library() {
  static const BlasLibrary library = load();
  return library;
}

}  // namespace dynet::cuda
