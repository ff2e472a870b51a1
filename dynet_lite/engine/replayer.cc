#include "dynet_lite/engine/replayer.h"

namespace dynet::detail {

bool Replayer::History::should_record(const Plan& plan) {
  constexpr uint64_t kFirstPatience = 2;
  if (plan_id != plan.id) {
    plan_id = plan.id;
    misses = 0;
    patience = kFirstPatience;
    is_recorded = false;
  }
  if (++misses <= patience) return false;
  misses = 0;
  patience *= 2;
  is_recorded = false;
  return true;
}

bool Replayer::suits(const Plan& plan) const {
  // A longer executable would crowd the values out of the cache.
  constexpr size_t kMostSteps = 2048;
  const Settings& settings = values_.settings;
  return plan.id != 0 && plan.floats < kWorthReusing && plan.steps.size() <= kMostSteps &&
         !settings.profiled && settings.perturbation == nullptr;
}

bool Replayer::serves(const History& history, const Plan& plan) {
  return history.is_recorded && history.plan_id == plan.id && values_.has(history.before);
}

void Replayer::forward(const Plan& plan, NodeId end) {
  Forward& pass = forward_[plan.id % forward_.size()];
  const auto run_steps = [&] { values_.run_steps(plan, Evaluator::Nodes::kAll); };
  values_.run_with(plan, end, Evaluator::Nodes::kAll, [&] {
    if (serves(pass.history, plan)) {
      values_.resume(pass.after);
    } else if (pass.history.should_record(plan) && values_.tape.is_on_host(end)) {
      values_.save(pass.history.before);
      values_.record(pass.executable, run_steps);
      values_.save(pass.after);
      pass.history.is_recorded = true;
    } else {
      return run_steps();
    }
    values_.replay(pass.executable);
  });
}

void Replayer::backward(const Plan& plan, NodeId root) {
  auto& [history, recording] = backward_[plan.id % backward_.size()];
  // Only the interpreter can tell whether the change matters.
  if (values_.weight_reads.any_changed()) return gradients_.run(plan, root, false);
  if (serves(history, plan) && recording.is_current()) return gradients_.replay(recording);
  if (!history.should_record(plan) || !values_.tape.is_on_host(root + 1) || !values_.has_all(plan))
    return gradients_.run(plan, root, false);
  values_.save(history.before);
  gradients_.record(plan, root, recording);
  history.is_recorded = true;
  gradients_.replay(recording);
}

void Replayer::forget() {
  for (Forward& pass : forward_) pass.history.is_recorded = false;
  for (Backward& pass : backward_) pass.history.is_recorded = false;
}

}  // namespace dynet::detail
