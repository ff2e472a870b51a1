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
  return {.create = library.find("cublasCreate_v2"),
          .destroy = library.find("cublasDestroy_v2"),
          .set_stream = library.find("cublasSetStream_v2"),
          .set_workspace = library.find("cublasSetWorkspace_v2"),
          .set_math_mode = library.find("cublasSetMathMode"),
          .multiply = library.find("cublasSgemm_v2"),
          .multiply_batch = library.find("cublasSgemmStridedBatched"),
          .describe = library.find("cublasGetStatusString")};
}

}  // namespace

const BlasLibrary& blas_library() {
  static const BlasLibrary library = load();
  return library;
}

}  // namespace dynet::cuda
