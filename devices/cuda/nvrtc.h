#pragma once

#include <optional>
#include <string>

namespace dynet::cuda {

/// Machine code, and what the compiler said of its registers and spills.
struct Cubin {
  std::string image, log;
};

/// Compiles for a compute capability, such as 90. It gives nothing if NVRTC is not installed or
/// does not know that GPU.
std::optional<Cubin> compile_cubin(const std::string& source, int capability);

}  // namespace dynet::cuda
