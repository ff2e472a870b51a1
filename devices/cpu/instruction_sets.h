#pragma once

#include <string_view>
#include <vector>

#include "dynet_lite/devices/device.h"

namespace dynet::cpu {

/// The built paths that this CPU can run, best last: "baseline" (SSSE3 or NEON), "avx2", "avx512".
std::vector<std::string_view> supported_instruction_sets();

/// The one that DYNET_ISA names, or else the best.
std::string_view chosen_instruction_set();

/// The CPU device on a supported instruction set. It lives as long as the process.
Device& device_for(std::string_view instruction_set);

}  // namespace dynet::cpu
