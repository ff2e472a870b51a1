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

  Dim dim_forward(Span<Dim> xs) override {
    Dim result = with_extent(xs[0], 0, xs[0].rows() / kGates);
    result.bd = common_batch(xs);
    if (xs.size() == 2) {
      check(same_axes(xs[1], result) || same_axes(xs[1], {result.rows()}), "the cell ", xs[1],
            " does not fit the gates ", xs[0], "; make it ", result.single_batch());
      cell_layout_ = Layout::broadcast(xs[1], result);
    }
    loop(result.size());
    if (result_ == Result::kOutput) {
      const uint8_t output_gate = apply<math::Logistic>(read_gate(kOutput, result));
      combine<math::Multiply>(output_gate, apply<math::Tanh>(read(1, cell_layout_)));
      return result;
    }
    const uint8_t input_gate = apply<math::Logistic>(read_gate(kInput, result));
    const uint8_t candidate = apply<math::Tanh>(read_gate(kCandidate, result));
    const uint8_t update = combine<math::Multiply>(input_gate, candidate);
    if (xs.size() == 2) {
      const uint8_t forget_gate =
          apply<math::Logistic>(apply<math::Shift>(read_gate(kForget, result), forget_bias_));
      combine<math::Add>(combine<math::Multiply>(forget_gate, read(1, cell_layout_)), update);
    }
    return result;
  }

 private:
  enum Gate { kInput, kForget, kOutput, kCandidate, kGates };

  uint8_t read_gate(Gate gate, const Dim& result) {
    const Dim& gates = x_dim(0);
    Layout& layout = gate_layouts_[gate];
    layout.offset = gate * result.rows();
    layout.add_loop(result.rows(), 1);
    layout.add_loop(result.batch_size() / result.rows(), gates.rows());
    layout.add_loop(result.bd, gates.bd == 1 ? 0 : gates.batch_size());
    return read(0, layout);
  }

  Result result_;
  float forget_bias_;
  Layout gate_layouts_[kGates];
  Layout cell_layout_;
};

}  // namespace dynet::detail
