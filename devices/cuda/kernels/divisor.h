#pragma once

#include <cstddef>
#include <cstdint>

#include "dynet_lite/devices/math/scalar.h"

namespace dynet::cuda {

/// Divides numbers below 2^63 by a multiplication and a shift, as a GPU has no integer division
/// (Granlund and Montgomery, "Division by invariant integers using multiplication", 1994).
class Divisor {
 public:
  struct Division {
    size_t quotient, remainder;
  };

  /// It may be 0 in a kernel with no items, which divides nothing.
  explicit Divisor(size_t divisor) : divisor_(divisor) {
    if (divisor == 0) return;
    while ((size_t{1} << shift_) < divisor_) ++shift_;
    multiplier_ = static_cast<uint64_t>((__uint128_t{1} << (63 + shift_)) / divisor_) + 1;
  }

  DYNET_FORMULA size_t value() const { return divisor_; }
  DYNET_FORMULA Division divide(size_t number) const {
    const auto high = static_cast<uint64_t>(__uint128_t{2 * number} * multiplier_ >> 64);
    const size_t quotient = high >> shift_;
    return {quotient, number - quotient * divisor_};
  }

 private:
  size_t divisor_;
  uint64_t multiplier_ = 0;
  uint32_t shift_ = 0;
};

}  // namespace dynet::cuda
