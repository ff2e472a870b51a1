#include "dynet_lite/ops/lstm.h"

#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/ops/composing.h"

namespace dynet {

using namespace detail;

namespace {

enum Gate : unsigned { kInput, kForget, kOutput, kCandidate, kGateCount };

Expression gate(const Expression& gates, Gate which) {
  return add<PartOp>(gates, unsigned{which}, unsigned{kGateCount});
}

/// One of the gates, times a value in the shape of the cell.
Expression gated(const Expression& c, const Expression& gates, Gate which) {
  const Expression part = gate(gates, which);
  check(same_axes(c.dim(), part.dim()), "the cell ", c.dim(), " does not fit the gates ",
        gates.dim(), "; make it ", part.dim().single_batch());
  check_batches(c, gates);
  return map_alike<math::Multiply>(part, c);
}

Expression joined(const std::vector<Expression>& parts) {
  return parts.size() == 1 ? parts[0] : concatenate(parts);
}

}  // namespace

Expression vanilla_lstm_gates(const Expression& x, const Expression& h, const Expression& wx,
                              const Expression& wh, const Expression& b, real weight_noise_stddev) {
  return compose(x, [&] {
    Distribution::normal(0.F, weight_noise_stddev).validate();
    check(wh.dim().rows() == kGateCount * h.dim().rows(), "Wh ", wh.dim(), " does not fit h ",
          h.dim(), "; give it four times as many rows");
    const auto noisy = [&](const Expression& w) {
      return weight_noise_stddev > 0 ? noise(w, weight_noise_stddev) : w;
    };
    const Expression sums = affine_transform({noisy(b), noisy(wx), x, noisy(wh), h});
    return concatenate({logistic(gate(sums, kInput)), logistic(gate(sums, kForget) + 1.F),
                        logistic(gate(sums, kOutput)), tanh(gate(sums, kCandidate))});
  });
}

Expression vanilla_lstm_gates_concat(const std::vector<Expression>& x, const Expression& h,
                                     const Expression& wx, const Expression& wh,
                                     const Expression& b, real weight_noise_stddev) {
  return compose(x,
                 [&] { return vanilla_lstm_gates(joined(x), h, wx, wh, b, weight_noise_stddev); });
}

Expression vanilla_lstm_gates_dropout(const Expression& x, const Expression& h,
                                      const Expression& wx, const Expression& wh,
                                      const Expression& b, const Expression& x_mask,
                                      const Expression& h_mask, real weight_noise_stddev) {
  return compose(x, [&] {
    const Expression masked_x = map_alike<math::Multiply>(x, x_mask);
    const Expression masked_h = map_alike<math::Multiply>(h, h_mask);
    return vanilla_lstm_gates(masked_x, masked_h, wx, wh, b, weight_noise_stddev);
  });
}

Expression vanilla_lstm_gates_dropout_concat(const std::vector<Expression>& x, const Expression& h,
                                             const Expression& wx, const Expression& wh,
                                             const Expression& b, const Expression& x_mask,
                                             const Expression& h_mask, real weight_noise_stddev) {
  return compose(x, [&] {
    return vanilla_lstm_gates_dropout(joined(x), h, wx, wh, b, x_mask, h_mask, weight_noise_stddev);
  });
}

Expression vanilla_lstm_c(const Expression& c, const Expression& gates) {
  return compose(c, [&] {
    const Expression remembered = gated(c, gates, kForget);
    const Expression input_gate = gate(gates, kInput);
    return cmult(input_gate, gate(gates, kCandidate)) + remembered;
  });
}

Expression vanilla_lstm_h(const Expression& c, const Expression& gates) {
  return compose(c, [&] { return gated(tanh(c), gates, kOutput); });
}

}  // namespace dynet
