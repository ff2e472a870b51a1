#pragma once

#include <cstddef>
#include <vector>

#include "dynet_lite/devices/util/span.h"

namespace dynet::cpu {

/// How to cut a loop so that its threads finish together. Their speeds differ on a chip with two
/// kinds of core, and wherever another program shares a core.
class WorkShares {
 public:
  explicit WorkShares(size_t threads);

  /// Where a thread's range of `count` items begins; for the thread after the last, `count`.
  size_t begin(size_t thread, size_t count) const {
    return static_cast<size_t>(before_[thread] * static_cast<double>(count) + kRounding);
  }
  /// Takes note that the threads needed these times for their present shares.
  void learn(Span<double> seconds);

 private:
  static constexpr double kRounding = 0.5;

  void add_up();

  /// Each thread's, over the mean.
  std::vector<double> speeds_;
  /// The share of all earlier threads.
  std::vector<double> before_;
};

}  // namespace dynet::cpu
