#pragma once

#include <array>

#include "dynet_lite/engine/backprop.h"
#include "dynet_lite/engine/planner.h"

namespace dynet::detail {

/// Runs the plans that keep coming back from executables, and interprets the others. An executable
/// holds addresses, so it serves only while the values lie where they did when it was recorded. In
/// a loop over graphs of one shape they do, as each takes the same memory in the same order.
class Replayer {
 public:
  Replayer(Evaluator& values, Backprop& gradients) : values_(values), gradients_(gradients) {}

  /// Whether a plan may be passed to the next two.
  bool suits(const Plan& plan) const;
  /// Does what Evaluator::run does, for all nodes.
  void forward(const Plan& plan, NodeId end);
  /// Does what Backprop::run does, unless that is `full`.
  void backward(const Plan& plan, NodeId root);
  /// To be called when memory that an executable may use is freed.
  void forget();

 private:
  /// Says when to record. That costs more than interpreting, so it waits for a plan to come back,
  /// and twice as long after each recording that has stopped serving.
  struct History {
    /// Counts a pass that no recording serves, and says whether to record it.
    bool should_record(const Plan& plan);

    uint64_t plan_id = 0;
    uint64_t misses = 0, patience = 0;
    bool is_recorded = false;
    /// Those of the values when the recording began.
    Evaluator::Addresses before;
  };
  struct Forward {
    History history;
    Executable executable;
    Evaluator::Addresses after;
  };
  struct Backward {
    History history;
    Backprop::Recording recording;
  };

  bool serves(const History& history, const Plan& plan);

  Evaluator& values_;
  Backprop& gradients_;
  /// By Plan::id, modulo their size.
  std::array<Forward, Planner::kKeptPlans> forward_;
  std::array<Backward, Planner::kKeptPlans> backward_;
};

}  // namespace dynet::detail
