#include "dynet_lite/nodes/lstm_cell.h"

namespace dynet::detail {

uint8_t LstmCellOp::read_gate(Gate gate, const Dim& result) {
  const Dim& gates = x_dim(0);
  Layout& layout = gate_layouts_[gate];
  layout.offset = gate * result.rows();
  layout.add_loop(result.rows(), 1);
  layout.add_loop(result.batch_size() / result.rows(), gates.rows());
  layout.add_loop(result.bd, gates.bd == 1 ? 0 : gates.batch_size());
  return read(0, layout);
}

Dim LstmCellOp::dim_forward(Span<Dim> xs) {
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

}  // namespace dynet::detail
