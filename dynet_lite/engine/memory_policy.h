#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

namespace dynet::detail {

/// Decides when the memory that is kept for the next graph goes back to the system: when it is
/// large, and far more than the graphs before the last one have needed. So one huge graph leaves
/// nothing behind, and a run of them allocates only at its start.
class MemoryPolicy {
 public:
  /// Takes the bytes that a graph needed, and says whether to free all that is kept.
  bool should_release(size_t needed) {
    kept_ = std::max(kept_, needed);
    const bool is_excess = kept_ > kAlwaysKept && kept_ > 2 * std::max(recent_, earlier_);
    if (++graphs_ % kGraphsPerPeriod == 0) earlier_ = std::exchange(recent_, 0);
    recent_ = std::max(recent_, needed);
    return is_excess;
  }
  void note_released() { kept_ = 0; }

 private:
  static constexpr size_t kAlwaysKept = size_t{8} << 20;
  static constexpr size_t kGraphsPerPeriod = 32;

  size_t kept_ = 0;
  /// The most that a graph needed in this period and in the one before.
  size_t recent_ = 0, earlier_ = 0;
  size_t graphs_ = 0;
};

}  // namespace dynet::detail
