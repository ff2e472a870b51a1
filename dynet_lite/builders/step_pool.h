#pragma once

#include <utility>
#include <vector>

#include "dynet_lite/expr.h"

namespace dynet::detail {

/// Keeps the vectors of a finished sequence's steps for the next, so that a step allocates nothing.
class StepPool {
 public:
  using Step = std::vector<Expression>;

  /// An empty vector.
  Step take() {
    if (spare_.empty()) return {};
    Step step = std::move(spare_.back());
    spare_.pop_back();
    step.clear();
    return step;
  }

  /// Leaves `steps` empty.
  void reclaim(std::vector<Step>& steps) {
    for (Step& step : steps) {
      if (step.capacity() > 0) spare_.push_back(std::move(step));
    }
    steps.clear();
  }

 private:
  std::vector<Step> spare_;
};

}  // namespace dynet::detail
