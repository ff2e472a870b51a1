#pragma once

#include "dynet_lite/engine/routine.h"

namespace dynet::detail {

class ForwardCall;

/// Runs a routine that repeats. The arguments are the first states and all else that its body
/// reads, and the result is the routine's, as one vector.
class ScanOp final : public OwningOp {
 public:
  /// The node tells the op from that of another loop on the same routine, as loops do not batch.
  ScanOp(const Routine* loop, uint64_t /*id*/, NodeId /*node*/);

  /// Adds the node that `tape` has prepared.
  static NodeId append(Tape& tape, const Routine& routine, Span<const Shape*> arguments,
                       const char* function);
  NodeId append_twin(Tape& tape, Span<const Shape*> shapes, const char* function) const override {
    return append(tape, routine, shapes, function);
  }

  Dim dim_forward(Span<Dim> xs) override;
  void forward(Call& call) const override;
  void backward(Call& call) const override;

  const Routine& routine;

 private:
  /// Runs the loop once more, and throws unless that gives `y`. A derivative runs the body again,
  /// and would be wrong if a user's node then gave other values.
  void check_repeatable(ForwardCall& call, const float* y) const;
};

}  // namespace dynet::detail
