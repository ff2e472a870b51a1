#include "dynet_lite/engine/bound_call.h"

#include "dynet_lite/devices/device_manager.h"

namespace dynet::detail {

BoundCall::BoundCall(Call& call, const Op& op, Arena& memory)
    : Call(host_device(), call.scratch, nullptr, call.nodes, call.copies),
      arguments_(static_cast<Argument*>(memory.allocate(op.arity() * sizeof(Argument)))) {
  out = call.out;
  for (size_t i = 0; i < op.arity(); ++i)
    arguments_[i] = {op.arguments[i]->type != DType::kShape ? call.x(i) : nullptr, {}};
}

template <class Pass>
void BoundCall::append_to(Executable& executable, const Pass& pass) {
  // Gathered arrays lie in the scratch below this level.
  executable.add([this, pass, level = scratch.mark()] {
    const ArenaScope scope(scratch);
    scratch.rewind(level);
    pass(*this);
    if constexpr (Arena::kHasGuards) scratch.drop_guards();
  });
}

void BoundCall::record_forward(Call& call, const Op& op, const char* function,
                               Executable& executable) {
  auto* bound = executable.memory().create<BoundCall>(call, op, executable.memory());
  bound->append_to(executable,
                   [&op, function](Call& own) { in_op(function, [&] { op.forward(own); }); });
}

void BoundCall::record_backward(Call& call, const Op& op, Executable& executable) {
  auto* bound = executable.memory().create<BoundCall>(call, op, executable.memory());
  // An op that reads a parameter by itself has no use for its result, which may be scattered.
  if (op.parameter == nullptr) bound->y_ = call.y();
  bound->dy_ = call.dy();
  for (size_t i = 0; i < op.arity(); ++i) {
    if (call.wants(i)) bound->arguments_[i].dx = call.dx(i);
  }
  bound->append_to(executable, [&op](Call& own) { op.backward(own); });
}

}  // namespace dynet::detail
