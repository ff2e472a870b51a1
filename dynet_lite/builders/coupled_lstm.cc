#include "dynet_lite/builders/coupled_lstm.h"

#include "dynet_lite/builders/support.h"

namespace dynet {
namespace detail {
namespace {

/// Where a gate's parameters begin in a layer's list, and their order there.
enum { kInputGate = 0, kOutputGate = 4, kCandidate = 8 };
enum { kFromX, kFromH, kFromC, kGateBias, kCandidateBias = 2 };

/// `h` and `c` may be absent.
Expression gate(const Expression* p, const Expression& x, const Expression& h,
                const Expression& c) {
  const Expression& b = p[kGateBias];
  if (!present(c)) return logistic(project(b, p[kFromX], x, p[kFromH], h));
  if (!present(h)) return logistic(project(b, p[kFromX], x, p[kFromC], c));
  return logistic(affine_transform({b, p[kFromX], x, p[kFromH], h, p[kFromC], c}));
}

}  // namespace

CoupledGateLSTMBuilder::CoupledGateLSTMBuilder(unsigned layer_count, unsigned inputs,
                                               unsigned outputs, ParameterCollection& model,
                                               const std::string& name, Variant variant)
    : LayeredRNNBuilder(Cells::kYes, layer_count, inputs, outputs, model, name), variant_(variant) {
  const unsigned peephole_columns = variant == Variant::kFast ? 1 : hid;
  for (unsigned layer = 0; layer < layers; ++layer) {
    const bool sees_input_too = variant == Variant::kDeep && layer > 0;
    const unsigned columns = inputs_of(layer) + (sees_input_too ? input_dim : 0);
    std::vector<Parameter>& p = params.emplace_back();
    while (p.size() < kCandidate) {
      for (const unsigned width : {columns, hid, peephole_columns}) {
        p.push_back(local_model.add_parameters({hid, width}));
      }
      p.push_back(add_bias(local_model, hid));
    }
    add_gate(columns, hid, p);
  }
}

void CoupledGateLSTMBuilder::set_dropout(float d, float d_h, float d_c) {
  checked_dropout_rate(d_c);
  LayeredRNNBuilder::set_dropout(d, d_h);
  dropout_rate_c = d_c;
}

CoupledGateLSTMBuilder::State CoupledGateLSTMBuilder::step(unsigned layer, const Expression& x,
                                                           const State& previous) {
  const Expression* p = param_vars[layer].data();
  const Expression in = masked(layer, kInputMask, x);
  const Expression before = masked(layer, kOutputMask, previous.h);
  // The deep variant's peepholes stay shut until there is an earlier state.
  const bool peeps =
      variant_ == Variant::kCoupled || (variant_ == Variant::kDeep && present(previous.c));
  const auto peep = [&](const Expression& cell) {
    return peeps ? masked(layer, kCellMask, cell) : Expression();
  };

  const Expression input_gate = gate(p + kInputGate, in, before, peep(previous.c));
  const Expression* w = p + kCandidate;
  const Expression candidate = tanh(project(w[kCandidateBias], w[kFromX], in, w[kFromH], before));
  const Expression cell = blend(previous.c, candidate, input_gate);
  const Expression output_gate = gate(p + kOutputGate, in, before, peep(cell));
  return {cmult(output_gate, tanh(cell)), cell};
}

}  // namespace detail

DeepLSTMBuilder::State DeepLSTMBuilder::step(unsigned layer, const Expression& x,
                                             const State& previous) {
  return CoupledGateLSTMBuilder::step(layer, layer == 0 ? x : concatenate({x, input_}), previous);
}

void DeepLSTMBuilder::start_new_sequence_impl(const std::vector<Expression>& h_0) {
  CoupledGateLSTMBuilder::start_new_sequence_impl(h_0);
  o.clear();
}

Expression DeepLSTMBuilder::add_input_impl(int prev, const Expression& x) {
  input_ = x;
  CoupledGateLSTMBuilder::add_input_impl(prev, x);
  return o.emplace_back(concatenate(h.back()));
}

}  // namespace dynet
