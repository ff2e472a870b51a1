#pragma once

#include <chrono>
#include <iosfwd>
#include <optional>

#include "dynet_lite/engine/evaluator.h"

namespace dynet::detail {

enum class Pass { kForward, kBackward, kDeferred };

/// If the graph is profiled, adds the time of one batch to a table that is printed at exit.
class ProfileScope {
 public:
  ProfileScope(const Evaluator& values, const Batch& batch, Pass pass)
      : values_(values), batch_(batch), pass_(pass) {
    if (values.settings.profiled) start_ = std::chrono::steady_clock::now();
  }
  ProfileScope(const ProfileScope&) = delete;
  ProfileScope& operator=(const ProfileScope&) = delete;
  ~ProfileScope() {
    if (start_) record();
  }

 private:
  void record() const;

  const Evaluator& values_;
  const Batch& batch_;
  Pass pass_;
  std::optional<std::chrono::steady_clock::time_point> start_;
};

/// Prints the table, slowest op first, and empties it.
void print_profile(std::ostream& out);

}  // namespace dynet::detail
