#pragma once

// Ops of any number of arguments. An argument with a minibatch of 1 serves every example.

#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

/// Lays the arguments side by side along an axis, or with no axis on top of each other.
class JoinOp : public Op {
 public:
  void forward(Call& call) const final;
  void backward(Call& call) const final;

 protected:
  static constexpr unsigned kNoAxis = kBatchAxis + 1;

  explicit JoinOp(unsigned along) : axis(along) {}

  unsigned axis;
  /// The result is `runs` runs of `run` elements, and each argument has a range of every run.
  uint32_t runs = 1, run = 1;

 private:
  /// Calls `visit` with each set of runs that carries argument `i` into the result, where it lies
  /// `offset` into each run. Returns the next argument's offset.
  template <class Visit>
  size_t for_each_move(size_t i, size_t offset, size_t copies, const Visit& visit) const;
};

struct ConcatenateOp : JoinOp {
  explicit ConcatenateOp(unsigned along) : JoinOp(along) {}
  Dim dim_forward(Span<Dim> xs) override;
};

/// Joins arguments that each have extent 1 along the axis.
struct StackOp final : ConcatenateOp {
  using ConcatenateOp::ConcatenateOp;
  Dim dim_forward(Span<Dim> xs) override;
};

struct AddAllOp final : JoinOp {
  AddAllOp() : JoinOp(kNoAxis) {}
  Dim dim_forward(Span<Dim> xs) override;
};

}  // namespace dynet::detail
