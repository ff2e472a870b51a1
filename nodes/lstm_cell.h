#pragma once

#include "dynet_lite/nodes/elementwise.h"

namespace dynet::detail {

/// An LSTM's cell as two formulas, so that a step is two nodes to build and plan instead of twelve.
/// Argument 0 is the gates i, f, o and g before their activations, and argument 1 is a cell.
class LstmCellOp final : public ElementwiseOp {
 public:
  enum class Result {
    kCell,    ///< logistic(i) * tanh(g) + logistic(f + forget_bias) * cell, if there is a cell.
    kOutput,  ///< logistic(o) * tanh(cell).
  };

  LstmCellOp(Result result, float forget_bias) : result_(result), forget_bias_(forget_bias) {}
  Dim dim_forward(Span<Dim> xs) override;

 private:
  enum Gate { kInput, kForget, kOutput, kCandidate, kGates };

  uint8_t read_gate(Gate gate, const Dim& result);

  Result result_;
  float forget_bias_;
  Layout gate_layouts_[kGates];
  Layout cell_layout_;
};

}  // namespace dynet::detail
