#include "dynet_lite/builders/coupled_lstm.h"

#include "dynet_lite/builders/support.h"

namespace dynet {

using namespace detail;

namespace {

constexpr const char* kVariantNames[] = {"lstm-builder", "fast-lstm-builder", "deep-lstm-builder"};

/// Where a gate's parameters begin in a layer's list, and their order there.
enum { kInputGate = 0, kOutputGate = 4, kCandidateCell = 8 };
enum { kFromX, kFromH, kFromC, kGateBias, kCandidateBias = 2 };

/// `h` and `c` may be absent.
Expression peephole_gate(const Expression* p, const Expression& x, const Expression& h,
                         const Expression& c) {
  const Expression& b = p[kGateBias];
  if (!present(c)) return logistic(project(b, p[kFromX], x, p[kFromH], h));
  if (!present(h)) return logistic(project(b, p[kFromX], x, p[kFromC], c));
  return logistic(affine_transform({b, p[kFromX], x, p[kFromH], h, p[kFromC], c}));
}

}  // namespace

CoupledLSTMBuilder::CoupledLSTMBuilder(Variant variant, unsigned layer_count, unsigned inputs,
                                       unsigned outputs, ParameterCollection& model)
    : LayeredRNNBuilder(Cells::kYes, layer_count, inputs, outputs, model,
                        kVariantNames[static_cast<int>(variant)]),
      variant_(variant) {
  const unsigned peephole_columns = variant == Variant::kFast ? 1 : hid;
  for (unsigned layer = 0; layer < layers; ++layer) {
    const bool sees_input_too = variant == Variant::kDeep && layer > 0;
    const unsigned columns = inputs_of(layer) + (sees_input_too ? input_dim : 0);
    std::vector<Parameter>& p = params.emplace_back();
    while (p.size() < kCandidateCell) {
      for (const unsigned width : {columns, hid, peephole_columns}) {
        p.push_back(local_model.add_parameters({hid, width}));
      }
      p.push_back(add_bias(local_model, hid));
    }
    add_gate(columns, hid, p);
  }
}

void CoupledLSTMBuilder::set_dropout(float d, float d_h, float d_c) {
  checked_dropout_rate(d_c);
  LayeredRNNBuilder::set_dropout(d, d_h);
  dropout_rate_c = d_c;
}

CoupledLSTMBuilder::State CoupledLSTMBuilder::step(unsigned layer, const Expression& x,
                                                   const State& previous) {
  const Expression* p = param_vars[layer].data();
  const Expression in = masked(layer, kInputMask, x);
  const Expression hidden = masked(layer, kHiddenMask, previous.h);
  // The deep variant's peepholes are unused until there is an earlier state.
  const bool has_peepholes =
      variant_ == Variant::kCoupled || (variant_ == Variant::kDeep && present(previous.c));
  const auto peephole = [&](const Expression& cell) {
    return has_peepholes ? masked(layer, kCellMask, cell) : Expression();
  };

  const Expression input_gate = peephole_gate(p + kInputGate, in, hidden, peephole(previous.c));
  const Expression* w = p + kCandidateCell;
  const Expression candidate = tanh(project(w[kCandidateBias], w[kFromX], in, w[kFromH], hidden));
  const Expression cell = interpolate(previous.c, candidate, input_gate);
  const Expression output_gate = peephole_gate(p + kOutputGate, in, hidden, peephole(cell));
  return {cmult(output_gate, tanh(cell)), cell};
}

DeepLSTMBuilder::State DeepLSTMBuilder::step(unsigned layer, const Expression& x,
                                             const State& previous) {
  return CoupledLSTMBuilder::step(layer, layer == 0 ? x : concatenate({x, input_}), previous);
}

void DeepLSTMBuilder::start_new_sequence_impl(const std::vector<Expression>& h_0) {
  CoupledLSTMBuilder::start_new_sequence_impl(h_0);
  o.clear();
}

Expression DeepLSTMBuilder::add_input_impl(int prev, const Expression& x) {
  input_ = x;
  CoupledLSTMBuilder::add_input_impl(prev, x);
  return o.emplace_back(concatenate(h.back()));
}

}  // namespace dynet
