#pragma once

// What a device needs in order to repeat primitives, and to run them for a whole population.

#include <cstddef>
#include <cstdint>

#include "dynet_lite/devices/util/span.h"

namespace dynet::detail {

/// The argument of Device::repeat.
struct Loop {
  enum class Order : uint8_t {
    kForward,
    kReverse,
    kRetrace,  ///< Back to step 0 from the one that the counter holds.
  };

  /// Calls step() for each step, for as long as it returns true.
  template <class Step>
  void for_each_step(const Step& step) const {
    const uint32_t count = order == Order::kRetrace ? *counter + 1 : steps;
    for (uint32_t i = 0; i < count; ++i) {
      *counter = order == Order::kForward ? i : count - 1 - i;
      if (!step()) return;
    }
  }

  uint32_t steps;
  Order order;
  /// In host memory. It holds the number of the step that is running.
  uint32_t* counter;
  /// The loop may end after a step that leaves all of these 0, unless there are none.
  Span<float> running = {};
};

/// Whether a loop must go on, given its `running` flags in host memory.
inline bool goes_on(Span<float> running) {
  for (const float flag : running) {
    if (flag != 0) return true;
  }
  return running.empty();
}

/// A trace that a device has compiled, to run it once for each member of a population.
class MemberKernel {
 public:
  struct Input {
    /// Null if the trace does not read it. On the CPU, a trace without a loop also takes null for
    /// what it had in the last run, if that had as many members.
    const float* values;
    /// Whether there is a value for each member, rather than one for all.
    bool varies;
  };

  virtual ~MemberKernel() = default;
  /// The inputs are those of the trace. Each member's output goes to `out`, one after the other.
  virtual void run(size_t members, Span<Input> inputs, float* out) = 0;
};

/// The members that the CPU computes side by side, in the lanes of its vectors.
inline constexpr size_t kMemberLanes = 16;

}  // namespace dynet::detail
