#include "dynet_lite/ops/lstm.h"

#include "dynet_lite/nodes/joins.h"
#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/elementwise.h"
#include "dynet_lite/ops/random.h"

namespace dynet {

using namespace detail;

namespace {

enum Gate : uint8_t { kInput, kForget, kOutput, kCandidate, kGateCount };

Expression gate(const char* name, const Expression& gates, unsigned which) {
  return add<PartOp>(name, {gates}, which, unsigned{kGateCount});
}

/// One of the gates, which must be those of the cell `c`.
Expression gate_of(const char* name, const Expression& c, const Expression& gates, unsigned which) {
  const Expression part = gate(name, gates, which);
  require(same_axes(dim_of(name, c), part.dim()), name, ": the cell ", c.dim(),
          " does not fit the gates ", gates.dim(), "; make it ", part.dim().single_batch());
  check_batches(name, c, gates);
  return part;
}

Expression add_gates(const char* name, const Expression& x, const Expression& h,
                     const Expression& wx, const Expression& wh, const Expression& b, real stddev) {
  Distribution::normal(0.F, stddev).validate(name);
  require(dim_of(name, wh).rows() == kGateCount * dim_of(name, h).rows(), name, ": Wh ", wh.dim(),
          " does not fit h ", h.dim(), "; give it four times as many rows");
  const auto noisy = [&](const Expression& w) { return stddev > 0 ? noise(w, stddev) : w; };
  const Expression sums = affine(name, {noisy(b), noisy(wx), x, noisy(wh), h});
  return add<ConcatenateOp>(
      name,
      {logistic(gate(name, sums, kInput)), logistic(gate(name, sums, kForget) + 1.F),
       logistic(gate(name, sums, kOutput)), tanh(gate(name, sums, kCandidate))},
      0U);
}

Expression add_masked_gates(const char* name, const Expression& x, const Expression& h,
                            const Expression& wx, const Expression& wh, const Expression& b,
                            const Expression& x_mask, const Expression& h_mask, real stddev) {
  const Expression masked_x = map_alike(name, "cmult", x, x_mask);
  return add_gates(name, masked_x, map_alike(name, "cmult", h, h_mask), wx, wh, b, stddev);
}

Expression joined(const char* name, const std::vector<Expression>& parts) {
  return parts.size() == 1 ? parts[0] : add<ConcatenateOp>(name, parts, 0U);
}

}  // namespace

Expression vanilla_lstm_gates(const Expression& x, const Expression& h, const Expression& wx,
                              const Expression& wh, const Expression& b, real weight_noise_stddev) {
  return add_gates("vanilla_lstm_gates", x, h, wx, wh, b, weight_noise_stddev);
}

Expression vanilla_lstm_gates_concat(const std::vector<Expression>& x, const Expression& h,
                                     const Expression& wx, const Expression& wh,
                                     const Expression& b, real weight_noise_stddev) {
  const char* name = "vanilla_lstm_gates_concat";
  return add_gates(name, joined(name, x), h, wx, wh, b, weight_noise_stddev);
}

Expression vanilla_lstm_gates_dropout(const Expression& x, const Expression& h,
                                      const Expression& wx, const Expression& wh,
                                      const Expression& b, const Expression& x_mask,
                                      const Expression& h_mask, real weight_noise_stddev) {
  return add_masked_gates("vanilla_lstm_gates_dropout", x, h, wx, wh, b, x_mask, h_mask,
                          weight_noise_stddev);
}

Expression vanilla_lstm_gates_dropout_concat(const std::vector<Expression>& x, const Expression& h,
                                             const Expression& wx, const Expression& wh,
                                             const Expression& b, const Expression& x_mask,
                                             const Expression& h_mask, real weight_noise_stddev) {
  const char* name = "vanilla_lstm_gates_dropout_concat";
  return add_masked_gates(name, joined(name, x), h, wx, wh, b, x_mask, h_mask, weight_noise_stddev);
}

Expression vanilla_lstm_c(const Expression& c, const Expression& gates) {
  const char* name = "vanilla_lstm_c";
  const Expression kept = map_alike(name, "cmult", gate_of(name, c, gates, kForget), c);
  const Expression input_gate = gate(name, gates, kInput);
  return cmult(input_gate, gate(name, gates, kCandidate)) + kept;
}

Expression vanilla_lstm_h(const Expression& c, const Expression& gates) {
  const char* name = "vanilla_lstm_h";
  const Expression output_gate = gate_of(name, c, gates, kOutput);
  return map_alike(name, "cmult", output_gate, map(name, "tanh", c));
}

}  // namespace dynet
