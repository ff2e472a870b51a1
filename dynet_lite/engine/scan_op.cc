#include "dynet_lite/engine/scan_op.h"

#include <cstring>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/engine/routine_runner.h"
#include "dynet_lite/nodes/rearrange.h"

namespace dynet::detail {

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
  runner.forward(values, runner.arguments_of(values, own.operands()), call.out);
  if (has_state && routine.recurrence.is_rerun) check_repeatable(own, call.out);
}

void ScanOp::backward(Call& call) const {
  auto& own = dynamic_cast<ForwardCall&>(call);
  if (has_state) check_repeatable(own, call.y());
  RoutineRunner& runner = own.evaluator.runner_of(routine);
  const Span<RoutineRunner::Argument> given = runner.arguments_of(own.evaluator, own.operands());
  runner.gradients.clear();
  for (size_t i = 0; i < arity(); ++i) {
    // Even a gradient of 0 would have a trainer decay weights that the body holds constant.
    const bool takes = call.wants(i) && routine.is_reached[1 + i];
    runner.gradients.push_back(takes ? call.dx_to_add_to(i, x_size(i)) : nullptr);
  }
  runner.backward(own.evaluator, given, call.dy(), runner.gradients);
}

void ScanOp::check_repeatable(ForwardCall& call, const float* y) const {
  const size_t count = call.copies * size();
  float* again = call.scratch.floats(count);
  RoutineRunner& runner = call.evaluator.runner_of(routine);
  runner.forward(call.evaluator, runner.arguments_of(call.evaluator, call.operands()), again);
  call.evaluator.perform([y, again, count, where = device] {
    const HostView<float> first(*where, y, count);
    const HostView<float> second(*where, again, count);
    require<std::runtime_error>(std::memcmp(first.data(), second.data(), count * sizeof *y) == 0,
                                "scan: a node of your own gave another result when the body ran "
                                "again for its derivative; give it noise or state as an argument");
  });
}

}  // namespace dynet::detail
