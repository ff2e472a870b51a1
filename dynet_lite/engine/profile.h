#pragma once

#include <chrono>
#include <iosfwd>

#include "dynet_lite/nodes/op.h"
#include "dynet_lite/runtime/init.h"

namespace dynet::detail {

enum class Pass { kForward, kBackward, kDeferred };

/// Under --dynet-profiling, adds the time of one batch to a table that is printed at exit.
class ProfileScope {
 public:
  ProfileScope(const Op& op, Pass pass, size_t copies)
      : op_(op), pass_(pass), copies_(copies), on_(profiling_flag != 0) {
    if (on_) start_ = std::chrono::steady_clock::now();
  }
  ProfileScope(const ProfileScope&) = delete;
  ProfileScope& operator=(const ProfileScope&) = delete;
  ~ProfileScope() {
    if (on_) record();
  }

 private:
  void record() const;

  const Op& op_;
  Pass pass_;
  size_t copies_;
  bool on_;
  std::chrono::steady_clock::time_point start_;
};

/// Prints the table, slowest op first, and empties it.
void print_profile(std::ostream& out);

}  // namespace dynet::detail
