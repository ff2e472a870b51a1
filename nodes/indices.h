#pragma once

// Ops that make, check and convert indices. Checks run on the CPU, where a bad index can throw
// before any kernel follows it. Exported code cannot throw, and clamps an index where it follows
// one.

#include <algorithm>

#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/program.h"
#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

/// Throws unless every index is below `limit`.
inline void check_in_range(Span<unsigned> indices, unsigned limit) {
  for (const unsigned index : indices) {
    check(index < limit, "the index ", index, " is out of range for size ", limit, "; use 0 to ",
          limit - 1);
  }
}

/// The positions in argument 0, without their first axis. Argument 1 has the score at each of them;
/// it throws if one is NaN or below `least`, since an index cannot be NaN.
class ChoiceOp final : public Op {
 public:
  explicit ChoiceOp(float least) : least_(least) {
    device = &host_device();
    crosses_devices = needs_host = true;
  }

  Dim dim_forward(Span<Dim> xs) override {
    keep_type();
    return without_axis(xs[0], 0);
  }

  void forward(Call& call) const override {
    for (const float best : Span(call.x(1), call.copies * size())) {
      check<std::runtime_error>(best >= least_, "a column's best score is ", best,
                                ", so it has no choice; set_check_validity(true) finds the cause");
    }
    std::copy_n(call.indices(0), call.copies * size(), call.out_indices());
  }
  void trace(Call& call) const override {
    call.device.copy(call.out, call.x(0), size() * sizeof(float));
  }

 private:
  float least_;
};

/// Its argument, after checking that every index is below `limit`.
struct CheckedIndicesOp final : Op {
  explicit CheckedIndicesOp(uint32_t limit) {
    type = argument_types[0] = DType::kIndex;
    index_limit = limit;
    device = &host_device();
    needs_host = true;
  }

  Dim dim_forward(Span<Dim> xs) override { return xs[0]; }

  void forward(Call& call) const override {
    const Span indices(call.indices(0), call.copies * size());
    check_in_range(indices, index_limit);
    std::ranges::copy(indices, call.out_indices());
  }
  void trace(Call& call) const override {
    call.device.copy(call.out, call.x(0), size() * sizeof(float));
  }
};

/// Indices as floats on a device.
struct ToFloatOp final : Op {
  explicit ToFloatOp(Device* target) {
    argument_types[0] = DType::kIndex;
    device = target;
    stops_gradient = true;
  }

  Dim dim_forward(Span<Dim> xs) override { return xs[0]; }

  void forward(Call& call) const override {
    Program program(call.copies * size(), 1);
    program.store(call.out, program.map(functor_of<math::IndexValue>(), program.load(call.x(0))));
    call.device.run(program);
  }
};

}  // namespace dynet::detail
