#include "dynet_lite/engine/bound_call.h"

#include "dynet_lite/devices/device_manager.h"

namespace dynet::detail {
namespace {

/// A Call on the CPU whose arrays were all brought together beforehand.
struct BoundCall final : Call {
  struct Argument {
    const float* x;
    Output dx;
  };

  BoundCall(Call& call, const Op& op, Arena& memory)
      : Call(host_device(), call.scratch, nullptr, call.nodes, call.copies),
        arguments(static_cast<Argument*>(memory.allocate(op.arity() * sizeof(Argument)))) {
    out = call.out;
    for (size_t i = 0; i < op.arity(); ++i)
      arguments[i] = {op.arguments[i]->type != DType::kShape ? call.x(i) : nullptr, {}};
  }

  const float* x(size_t i) override { return arguments[i].x; }
  const uint32_t* host_indices(size_t i) override { return indices(i); }
  std::optional<float> common_scalar(size_t /*i*/) override { return std::nullopt; }
  const float* y() override { return result; }
  const float* dy() override { return result_gradient; }
  bool wants(size_t i) const override { return arguments[i].dx.v != nullptr; }
  Output dx(size_t i) override { return arguments[i].dx; }

  template <class Run>
  void append_to(Executable& executable, const Run& run) {
    // Gathered arrays lie in the scratch below this level.
    executable.add([this, run, level = scratch.mark()] {
      const ArenaScope scope(scratch);
      scratch.rewind(level);
      run(*this);
      if constexpr (Arena::kHasGuards) scratch.drop_guards();
    });
  }

  Argument* arguments;
  const float* result = nullptr;
  const float* result_gradient = nullptr;
};

}  // namespace

void record_forward(Call& call, const Op& op, const char* function, Executable& executable) {
  auto* bound = executable.memory().create<BoundCall>(call, op, executable.memory());
  bound->append_to(executable,
                   [&op, function](Call& own) { in_op(function, [&] { op.forward(own); }); });
}

void record_backward(Call& call, const Op& op, Executable& executable) {
  auto* bound = executable.memory().create<BoundCall>(call, op, executable.memory());
  // An op that reads a parameter by itself has no use for its result, which may be scattered.
  if (op.parameter == nullptr) bound->result = call.y();
  bound->result_gradient = call.dy();
  for (size_t i = 0; i < op.arity(); ++i) {
    if (call.wants(i)) bound->arguments[i].dx = call.dx(i);
  }
  bound->append_to(executable, [&op](Call& own) { op.backward(own); });
}

}  // namespace dynet::detail
