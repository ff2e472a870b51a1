#pragma once

#include <chrono>
#include <iosfwd>

#include "dynet_lite/engine/evaluator.h"

namespace dynet::detail {

enum class Pass { kForward, kBackward, kDeferred };

/// If the graph is profiled, adds the time of one batch to a table that is printed at exit.
class ProfileScope {
 public:
  ProfileScope(const Evaluator& values, const Batch& batch, Pass pass) {
    if (values.settings.profiled) start(values, batch, pass);
  }
  ProfileScope(const ProfileScope&) = delete;
  ProfileScope& operator=(const ProfileScope&) = delete;
  ~ProfileScope() {
    if (op_ != nullptr) record();
  }

 private:
  void start(const Evaluator& values, const Batch& batch, Pass pass);
  void record() const;

  const Op* op_ = nullptr;
  const char* function_ = nullptr;
  Pass pass_ = Pass::kForward;
  size_t copies_ = 0;
  std::chrono::steady_clock::time_point start_;
};

/// Prints the table, slowest op first, and empties it.
void print_profile(std::ostream& out);

}  // namespace dynet::detail
