#pragma once

// Ops that make, check and convert indices. They run on the CPU, where a bad index can throw before
// any kernel follows it.

#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

/// The positions in argument 0, without their first axis. Argument 1 has the score at each of them;
/// it throws if one is NaN or below `least`, since an index cannot be NaN.
class ChoiceOp final : public Op {
 public:
  explicit ChoiceOp(float least);
  Dim dim_forward(Span<Dim> xs) override;
  void forward(Call& call) const override;

 private:
  float least_;
};

/// Its argument, after checking that every index is below `limit`.
struct CheckedIndicesOp final : Op {
  explicit CheckedIndicesOp(uint32_t limit);
  Dim dim_forward(Span<Dim> xs) override { return xs[0]; }
  void forward(Call& call) const override;
};

/// Indices as floats on a device.
struct ToFloatOp final : Op {
  explicit ToFloatOp(Device* target);
  Dim dim_forward(Span<Dim> xs) override { return xs[0]; }
  void forward(Call& call) const override;
};

/// Throws unless every index is below `limit`.
void check_in_range(Span<unsigned> indices, unsigned limit);

}  // namespace dynet::detail
