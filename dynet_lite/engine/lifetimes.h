#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "dynet_lite/engine/plan.h"

namespace dynet::detail {

/// Fewer floats than this fit in L2, and gain nothing from sharing their memory.
inline constexpr size_t kWorthReusing = size_t{128} << 10;

/// Computing a value again recurses through the transient ones under it.
inline constexpr uint8_t kLongestTransientChain = 8;

/// Not a product, which costs too much; nor a user's node or a loop with one, which may have a
/// state.
inline bool is_cheap_to_repeat(const Op& op) {
  const bool is_computed = op.kind == Op::Kind::kComputed || op.kind == Op::Kind::kElementwise;
  return is_computed && op.parameter == nullptr && op.shared_arguments == 0 && !op.makes_members &&
         !op.needs_host && !op.has_state;
}

/// For a run that no backward pass is expected to follow: the steps whose memory may go to later
/// ones once their last reader has run. They are those that can be computed again from what is
/// kept. Whatever reads a parameter is kept, as an update may come before it is asked for.
class Lifetimes {
 public:
  /// For a plan of the nodes from 0 to `end`.
  void find(const Tape& tape, const Plan& plan, NodeId end) {
    steps_.assign(plan.steps.size(), {});
    step_of_.assign(end, kNone);
    find_readers(tape, plan);
    for (uint32_t i = 0; i < steps_.size(); ++i) {
      Step& step = steps_[i];
      if (step.kept || step.last_reader == kNone) continue;
      uint8_t depth = 0;
      for_each_source(plan.batch(plan.steps[i]),
                      [&](const Step& source) { depth = std::max(depth, source.depth); });
      if (depth == kLongestTransientChain) continue;
      step.depth = depth + 1;
      step.next_expired = std::exchange(steps_[step.last_reader].first_expired, i);
    }
  }

  bool is_transient(size_t step) const { return steps_[step].depth > 0; }

  /// Calls visit(step) for each transient step whose last reader is `reader`.
  template <class Visit>
  void for_each_expired(size_t reader, const Visit& visit) const {
    for (uint32_t i = steps_[reader].first_expired; i != kNone; i = steps_[i].next_expired)
      visit(i);
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Step {
    uint32_t last_reader = kNone;
    bool kept = false;
    /// How many transient steps in a row it takes to compute it again; 0 if it is kept.
    uint8_t depth = 0;
    uint32_t first_expired = kNone, next_expired = kNone;
  };

  void find_readers(const Tape& tape, const Plan& plan) {
    for (uint32_t i = 0; i < steps_.size(); ++i) {
      const Batch batch = plan.batch(plan.steps[i]);
      // A view's value is its argument's memory.
      const bool keeps_sources = batch.op->kind == Op::Kind::kView;
      for_each_source(batch, [&](Step& source) {
        source.last_reader = i;
        source.kept |= keeps_sources;
      });
      bool kept = !is_cheap_to_repeat(*batch.op);
      for (const Task& task : batch.tasks) {
        step_of_[task.node] = i;
        kept = kept || tape.node(task.node).uses == 0 || reads_parameter(tape, task.node);
      }
      steps_[i].kept = kept;
    }
  }

  /// Calls visit(step) for the step that computes each operand.
  template <class Visit>
  void for_each_source(const Batch& batch, const Visit& visit) {
    for (size_t task = 0; task < batch.tasks.size(); ++task) {
      for (size_t i = 0; i < batch.op->arity(); ++i) {
        const uint32_t source = step_of_[batch.operand(task, i)];
        if (source != kNone) visit(steps_[source]);
      }
    }
  }

  std::vector<Step> steps_;
  /// By node.
  std::vector<uint32_t> step_of_;
};

}  // namespace dynet::detail
