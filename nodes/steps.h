#pragma once

// The ops of a loop's body that differ from step to step. Argument 1 is the number of the step.

#include "dynet_lite/nodes/leaves.h"
#include "dynet_lite/nodes/selection.h"

namespace dynet::detail {

/// Stands for a value that is given to a part of a graph each time that it runs.
class ArgumentOp final : public LeafOp {
 public:
  ArgumentOp(const Dim& dim, Device* where, DType holds, uint32_t limit, bool varies)
      : LeafOp(dim, where, holds) {
    index_limit = limit;
    makes_members = varies;
  }

  const float* load(const Load& /*load*/) const override {
    refuse<std::logic_error>(
        "a value was read while the loop's body was being built; return it, and read it "
        "afterwards");
  }
};

/// A step's part of a sequence of floats or indices, whose last axis has the steps.
struct SequenceStepOp final : SelectOp {
  explicit SequenceStepOp(unsigned last_axis) : SelectOp(last_axis, Indices::kOne) {}

  Dim dim_forward(Span<Dim> xs) override {
    keep_type();
    return SelectOp::dim_forward(xs);
  }
};

/// The Draw that is argument 0, with a key of its own for each step.
struct StepDrawOp final : Op {
  StepDrawOp() {
    type = argument_types[0] = DType::kDraw;
    argument_types[1] = DType::kIndex;
    unexpanded_arguments = 0b10;
  }
  Dim dim_forward(Span<Dim> xs) override { return xs[0]; }
  void forward(Call& call) const override {
    call.device.fold_in(call.x(0), call.copies, call.indices(1), call.out);
  }
};

}  // namespace dynet::detail
