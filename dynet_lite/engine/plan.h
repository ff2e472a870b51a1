#pragma once

#include <vector>

#include "dynet_lite/engine/tape.h"

namespace dynet::detail {

/// A node to compute, and where its operands are listed. They are its arguments, except that a
/// fused node has the operands of what it absorbed in their place.
struct Task {
  NodeId node;
  uint32_t first_operand;
};

/// Tasks that one op computes at once.
struct Batch {
  NodeId operand(size_t task, size_t i) const { return operands[tasks[task].first_operand + i]; }
  Batch part(size_t first, size_t count) const {
    return {op, {tasks.data() + first, count}, operands};
  }

  const Op* op;
  Span<Task> tasks;
  const NodeId* operands;
};

/// The order in which to compute a range of nodes. It holds no addresses of values, so it serves
/// any graph of the same structure; read backwards, it is the order of the gradients.
struct Plan {
  struct Step {
    const Op* op;
    uint32_t first_task, task_count;
    /// Whether it is a product that runs the next step on each part of its result, while that is
    /// still in cache.
    bool has_epilogue = false;
  };

  Batch batch(const Step& step) const {
    return {step.op, {tasks.data() + step.first_task, step.task_count}, operands.data()};
  }

  std::vector<NodeId> leaves;
  std::vector<Step> steps;
  std::vector<Task> tasks;
  std::vector<NodeId> operands;
  /// In the results of all steps, for one member.
  size_t floats = 0;
  /// Numbers the plans that a planner has kept, from 1. It is 0 for any other.
  uint64_t id = 0;
};

/// One node by itself, unfused.
class SingleTask {
 public:
  SingleTask(const Tape& tape, NodeId node)
      : task_{node, 0}, op_(&tape.op(node)), arguments_(tape.arguments(node).data()) {}
  Batch batch() const { return {op_, {&task_, 1}, arguments_}; }

 private:
  Task task_;
  const Op* op_;
  const NodeId* arguments_;
};

/// A value that is not kept is computed again if someone asks for it. An update may have come
/// between, so a node that reads a parameter in place must keep its value.
inline bool reads_parameter(const Tape& tape, NodeId node) {
  for (const NodeId argument : tape.arguments(node)) {
    if (tape.op(tape.viewed(argument)).is_parameter()) return true;
  }
  return false;
}

/// Whether a batch's tasks had better run one by one: bringing large operands together costs a
/// pass over memory, which only a shared weight pays back. So does copying one operand for each of
/// many tasks that pick a little from it.
inline bool runs_apart(const Batch& batch) {
  constexpr size_t kLarge = 2048;
  constexpr size_t kHuge = 8 * kLarge;
  constexpr size_t kWorthACall = 256;
  const Op& op = *batch.op;
  if (batch.tasks.size() == 1 || op.shared_arguments != 0 || op.makes_members) return false;
  if (op.size() >= kLarge || op.x_size(0) >= kLarge) return true;
  for (size_t i = 0; i < op.arity(); ++i) {
    if (op.x_size(i) >= kHuge) return true;
    if (op.x_size(i) >= kWorthACall + op.size() && batch.operand(0, i) == batch.operand(1, i))
      return true;
  }
  return false;
}

}  // namespace dynet::detail
