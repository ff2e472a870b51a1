#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "dynet_lite/devices/trace.h"

namespace dynet::cuda {

/// The kernel's one argument points to one of these for each input, and then one for the output.
struct MemberArray {
  const float* values;
  /// From one member's to the next one's.
  uint64_t stride;
};

/// A kernel named `member`, of which each block runs a trace for one member.
struct MemberSource {
  std::string text;
  uint32_t threads;
};

/// Nothing if a member does not fit in a block's shared memory, or some step has no source.
std::optional<MemberSource> member_source(const detail::Trace& trace);

}  // namespace dynet::cuda
