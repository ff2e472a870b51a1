#include "dynet_lite/engine/scan_op.h"

#include "dynet_lite/engine/routine_runner.h"
#include "dynet_lite/nodes/rearrange.h"

namespace dynet::detail {
namespace {

/// Lists the values of a node's arguments as they are, where Call::x would repeat them for each
/// member.
void list_arguments(Evaluator& values, Span<NodeId> nodes, const Routine& routine,
                    std::vector<RoutineRunner::Argument>& arguments) {
  arguments.clear();
  for (NodeId i = 0; i < nodes.size(); ++i) {
    const bool is_read = i < routine.recurrence.states || routine.body.tape.node(1 + i).uses > 0;
    const Shape& shape = *values.tape.op(nodes[i]).shape;
    const bool has_value = is_read && shape.type != DType::kShape;
    arguments.push_back({has_value ? values.value(nodes[i]) : nullptr, shape.varies});
  }
}

}  // namespace

ScanOp::ScanOp(const Routine* loop, uint64_t /*id*/, NodeId /*node*/) : routine(*loop) {
  std::ranges::fill(argument_types, DType::kAny);
  makes_members = routine.body.tape.op(1).shape->varies;
  runs_in_lanes = routine.member_trace != nullptr;
  has_state = routine.has_state;
}

NodeId ScanOp::append(Tape& tape, const Routine& routine, Span<const Shape*> arguments,
                      const char* function) {
  const Recipe<ScanOp, const Routine*, uint64_t, NodeId> recipe(&routine, routine.id, tape.size());
  const NodeId node = tape.append(tape.table.find(recipe.words(), arguments), nullptr, function);
  tape.remember(node, routine.shared_from_this());
  return node;
}

Dim ScanOp::dim_forward(Span<Dim> xs) {
  for (NodeId i = 0; i < xs.size(); ++i) {
    const Dim& built_for = routine.body.tape.op(1 + i).dim();
    if (!same_axes(built_for, xs[i]) || built_for.bd != xs[i].bd) check_unchanged(built_for, xs[i]);
  }
  check(routine.size() <= kMaxTensorSize, "the outputs would have over ", kMaxTensorSize,
        " elements; use fewer steps");
  return {static_cast<unsigned>(routine.size())};
}

void ScanOp::forward(Call& call) const {
  auto& own = dynamic_cast<ForwardCall&>(call);
  Evaluator& values = own.evaluator;
  RoutineRunner& runner = values.runner_of(routine);
  if (runner.member_kernel(call.device) != nullptr)
    return runner.run_members(values, call.device, own.operands(), call.out, false);
  list_arguments(values, own.operands(), routine, runner.arguments);
  runner.forward(values, runner.arguments, call.out);
}

void ScanOp::backward(Call& call) const {
  auto& own = dynamic_cast<ForwardCall&>(call);
  RoutineRunner& runner = own.evaluator.runner_of(routine);
  list_arguments(own.evaluator, own.operands(), routine, runner.arguments);
  runner.gradients.clear();
  for (size_t i = 0; i < arity(); ++i)
    runner.gradients.push_back(call.wants(i) ? call.dx_to_add_to(i, x_size(i)) : nullptr);
  runner.backward(own.evaluator, runner.arguments, call.dy(), runner.gradients);
}

}  // namespace dynet::detail
