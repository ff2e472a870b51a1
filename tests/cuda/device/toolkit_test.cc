// The real CUDA runtime and cuBLAS, as far as they work without a GPU.

#include <dlfcn.h>

#include <gtest/gtest.h>

#include "dynet_lite/devices/cuda/blas_library.h"
#include "dynet_lite/devices/gpus.h"
#include "dynet_lite/devices/util/error.h"
#include "support/errors.h"

namespace dynet::detail {
namespace {

TEST(Toolkit, CublasIsLoadedOnlyOnRequestAndHasEveryFunction) {
  const std::string name = join("libcublas.so.", CUBLAS_VER_MAJOR);
  EXPECT_EQ(dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD), nullptr);
  EXPECT_STRNE(cuda::blas_library().describe(CUBLAS_STATUS_ALLOC_FAILED), "");
  EXPECT_NE(dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD), nullptr);
}

TEST(Toolkit, AskingForAGpuThatIsNotThereGivesTheCauseAndTheRemedy) {
  if (gpu_count() > 0) GTEST_SKIP() << "this machine has a GPU";
  EXPECT_ERROR(gpu_device(0), "there is no GPU:0", why_no_gpu(), "or use the CPU");
}

}  // namespace
}  // namespace dynet::detail
