#include "dynet_lite/devices/cpu/instruction_sets.h"

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet::cpu {

// Each is kernels/simd_device.cc, compiled for that instruction set.
namespace baseline {
Device& device();
}
namespace avx2 {
Device& device();
}
namespace avx512 {
Device& device();
}

namespace {

struct Path {
  std::string_view name;
  Device& (*device)();
};

#ifdef __x86_64__
[[maybe_unused]] bool has_avx2() {
  __builtin_cpu_init();  // We may be called from a static constructor that runs before libgcc's.
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi2");
}

[[maybe_unused]] bool has_avx512() {
  return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512vl");
}
#endif

std::vector<Path> supported_paths() {
  std::vector<Path> paths;
#ifndef DYNET_LITE_WITHOUT_BASELINE
  paths.push_back({"baseline", baseline::device});
#endif
#if defined(__x86_64__) && !defined(DYNET_LITE_WITHOUT_AVX2)
  if (has_avx2()) paths.push_back({"avx2", avx2::device});
#endif
#if defined(__x86_64__) && !defined(DYNET_LITE_WITHOUT_AVX512)
  if (has_avx512()) paths.push_back({"avx512", avx512::device});
#endif
  detail::require<std::runtime_error>(
      !paths.empty(),
      "CPU: the library was built for another kind of CPU; build it again without DYNET_LITE_ISA");
  return paths;
}

}  // namespace

std::vector<std::string_view> supported_instruction_sets() {
  std::vector<std::string_view> names;
  for (const Path& path : supported_paths()) names.push_back(path.name);
  return names;
}

std::string_view chosen_instruction_set() {
  const char* forced = std::getenv("DYNET_ISA");
  return forced != nullptr && *forced != '\0' ? forced : supported_paths().back().name;
}

Device& device_for(std::string_view instruction_set) {
  std::string names;
  for (const Path& path : supported_paths()) {
    if (path.name == instruction_set) return path.device();
    names.append(" ").append(path.name);
  }
  detail::fail("DYNET_ISA: this CPU has no path \"", instruction_set,
               "\"; unset the variable or use one of:", names);
}

}  // namespace dynet::cpu

dynet::Device& dynet::detail::host_device() {
  static Device& device = cpu::device_for(cpu::chosen_instruction_set());
  return device;
}
