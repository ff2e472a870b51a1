#pragma once

#include <string>
#include <vector>

#include "dynet_lite/devices/device.h"

// DYNET_TEST_GPU chooses the GPUs of a test program: "mock", or "real" for the machine's own.
// `initialize` then finds those, and every test runs with the first as its default device.
namespace dynet::test {

/// Empty if the variable is not set.
std::string chosen_gpu_kind();
/// Empty also if the machine has none.
const std::vector<Device*>& chosen_gpus();

}  // namespace dynet::test
