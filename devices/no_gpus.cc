// gpus.h, for a build without CUDA.

#include "dynet_lite/devices/gpus.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet::detail {

int gpu_count() { return 0; }

std::string why_no_gpu() {
  return "dynet_lite was built without CUDA; install the CUDA Toolkit and build it again";
}

Device& gpu_device(int ordinal) {
  fail<std::runtime_error>("there is no GPU:", ordinal, ", as ", why_no_gpu());
}

}  // namespace dynet::detail
