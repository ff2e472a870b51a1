#include "support/test_gpus.h"

#include <cstdlib>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/gpus.h"
#include "dynet_lite/devices/util/error.h"
#include "support/mock_gpu.h"

namespace dynet::test {
namespace {

std::vector<Device*> open_gpus(const std::string& kind) {
  if (kind == "mock") return {&MockGpu::get(0), &MockGpu::get(1)};
  detail::require(kind.empty() || kind == "real", "DYNET_TEST_GPU: unknown kind \"", kind, '"');
  if (kind == "real" && detail::gpu_count() > 0) return {&detail::gpu_device(0)};
  return {};
}

/// Before main, so that a program need only be linked with this file. CUDA may not be started then.
const struct Substitution {
  Substitution() {
    if (chosen_gpu_kind() != "real") detail::substitute_gpus() = chosen_gpus();
  }
} kSubstitution;

}  // namespace

std::string chosen_gpu_kind() {
  const char* kind = std::getenv("DYNET_TEST_GPU");
  return kind != nullptr ? kind : "";
}

const std::vector<Device*>& chosen_gpus() {
  static const std::vector<Device*> gpus = open_gpus(chosen_gpu_kind());
  return gpus;
}

}  // namespace dynet::test
