#pragma once

#include <chrono>
#include <cstddef>
#include <string>

namespace examples {

/// Shows how far training has come, with the mean loss since it last showed. On a terminal it
/// redraws one line; elsewhere it prints ten plain ones.
class Progress {
 public:
  Progress(std::string label, size_t steps);

  /// Counts one step.
  void step(double loss);

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  size_t steps_;
  bool redraws_;
  Clock::time_point start_ = Clock::now();
  size_t done_ = 0;
  size_t shown_ = 0;
  double recent_loss_ = 0;
};

}  // namespace examples
