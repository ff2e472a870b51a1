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
  const auto unary = [&](const char* functor, uint8_t x, float constant = 0.F) {
    return apply(find_functor(functor), x, x, constant);
  };
  const Functor& times = find_functor("cmult");
  if (result_ == Result::kOutput) {
    const uint8_t shown = unary("logistic", read_gate(kOutput, result));
    apply(times, shown, unary("tanh", read(1, cell_layout_)));
    return result;
  }
  const uint8_t admitted = unary("logistic", read_gate(kInput, result));
  const uint8_t fresh = apply(times, admitted, unary("tanh", read_gate(kCandidate, result)));
  if (xs.size() == 2) {
    const uint8_t kept =
        unary("logistic", unary("shift", read_gate(kForget, result), forget_bias_));
    apply(find_functor("add"), apply(times, kept, read(1, cell_layout_)), fresh);
  }
  return result;
}

}  // namespace dynet::detail
