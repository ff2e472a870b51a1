#include "dynet_lite/engine/evaluator.h"

#include <algorithm>
#include <cmath>

#include "dynet_lite/engine/profile.h"
#include "dynet_lite/nodes/leaves.h"

namespace dynet::detail {
namespace {

bool is_among(Evaluator::Nodes which, const Op& op) {
  return which == Evaluator::Nodes::kAll ||
         op.shape->varies == (which == Evaluator::Nodes::kVarying);
}

}  // namespace

void Evaluator::run(const Plan& plan, NodeId end, Nodes which, bool checked) {
  const NodeId begin = evaluated();
  planned_.open(begin);
  values_.resize(end);
  try {
    run_steps(plan, which, checked);
  } catch (...) {
    revert(begin);
    throw;
  }
}

void Evaluator::run_slice(const Plan& plan, const Evaluator& common) {
  reset();
  values_ = common.values_;
  // Nodes that were computed before the plan begins have values for the whole population.
  const size_t skipped = population.members().first - common.population.members().first;
  for (NodeId node = 0; node < evaluated(); ++node) {
    if (values_[node] != nullptr && tape.op(node).shape->varies)
      values_[node] += skipped * tape.op(node).size();
  }
  run_steps(plan, Nodes::kVarying, false);
}

void Evaluator::run_steps(const Plan& plan, Nodes which, bool checked) {
  for (const NodeId leaf : plan.leaves) {
    const auto& op = static_cast<const LeafOp&>(tape.op(leaf));
    if (!is_among(which, op)) continue;
    values_[leaf] = op.load({tape.node(leaf).source, device, planned_.memory, &population});
    if (checked) check_value(leaf);
  }
  for (const Plan::Step& step : plan.steps) {
    if (!is_among(which, *step.op)) continue;
    run_batch(plan.batch(step), planned_.memory);
    if (checked) check_value(plan.tasks[step.first_task].node);
  }
}

void Evaluator::run_batch(const Batch& batch, Arena& memory) {
  const Op& op = *batch.op;
  const size_t count = batch.tasks.size();
  if (op.kind == Op::Kind::kView) {
    for (size_t i = 0; i < count; ++i) values_[batch.tasks[i].node] = value(batch.operand(i, 0));
    return;
  }
  const size_t length = op.size() * members_of(*op.shape);
  const ProfileScope profile(op, Pass::kForward, count * members_of(*op.shape));
  float* out = memory.floats(count * length);
  const size_t together = runs_apart(batch) ? 1 : count;
  for (size_t i = 0; i < count; i += together) {
    ForwardCall call(*this, batch.part(i, together));
    call.out = out + i * length;
    op.forward(call);
  }
  for (size_t i = 0; i < count; ++i) values_[batch.tasks[i].node] = out + i * length;
}

// This recurses no deeper than a fused formula.
const float* Evaluator::compute(NodeId node) {
  run_batch(SingleTask(tape, node).batch(), on_demand_.open(node));
  return values_[node];
}

void Evaluator::move_value(NodeId node, float* to) {
  device.copy(to, value(node), size_of(node) * sizeof(float));
  values_[node] = to;
}

void Evaluator::check_value(NodeId node) {
  const Shape& shape = *tape.op(node).shape;
  if (!shape.holds_floats() || all_finite(device, values_[node], shape.size * members_of(shape)))
    return;
  fail<std::runtime_error>("NaN or Inf detected in the value of ", tape.describe(node),
                           "; it is the first node to have one, so check its arguments");
}

void Evaluator::revert(NodeId count) {
  if (count < evaluated()) values_.resize(count);
  planned_.revert(count);
  on_demand_.revert(count);
}

void Evaluator::retire() {
  values_.clear();
  planned_.retire();
  on_demand_.retire();
}

void Evaluator::reset() {
  values_.clear();
  blocks_.clear();
  planned_.reset();
  on_demand_.reset();
  scratch.reset();
}

ForwardCall::ForwardCall(Evaluator& values, const Batch& tasks)
    : Call(values.device, values.scratch, tasks.op->shape->varies ? &values.population : nullptr,
           tasks.tasks.size(), tasks.tasks.size() * values.members_of(*tasks.op->shape)),
      evaluator(values),
      batch(tasks),
      scratch_scope_(values.scratch) {}

const float* ForwardCall::x(size_t i) {
  if (copies == 1 || batch.op->shares(i)) return evaluator.value(batch.operand(0, i));
  if (i >= kRemembered) return bring_together(i);
  if (xs_[i] == nullptr) xs_[i] = bring_together(i);
  return xs_[i];
}

const float* ForwardCall::bring_together(size_t i) {
  const Shape& shape = *batch.op->arguments[i];
  const auto operand = [&](size_t task) { return evaluator.value(batch.operand(task, i)); };
  if (copies == nodes || shape.varies || batch.op->takes_once(i)) {
    return evaluator.side_by_side(nodes, shape.size * evaluator.members_of(shape), operand);
  }
  const size_t members = copies / nodes;
  float* repeated = scratch.floats(copies * shape.size);
  for (size_t task = 0; task < nodes; ++task) {
    device.move({operand(task),
                 0,
                 {repeated + task * members * shape.size},
                 shape.size,
                 shape.size,
                 members});
  }
  return repeated;
}

const float* ForwardCall::y() {
  return evaluator.side_by_side(nodes, batch.op->size(), [&](size_t task) {
    return evaluator.value(batch.tasks[task].node);
  });
}

bool all_finite(Device& device, const float* values, size_t count) {
  const HostView<float> host(device, values, count);
  return std::all_of(host.data(), host.data() + count, [](float x) { return std::isfinite(x); });
}

}  // namespace dynet::detail
