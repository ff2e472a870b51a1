#include "dynet_lite/builders/gru.h"

#include "dynet_lite/builders/support.h"

namespace dynet {
namespace {

enum { kX2Z, kH2Z, kBiasZ, kX2R, kH2R, kBiasR, kX2H, kH2H, kBiasH };

}  // namespace

GRUBuilder::GRUBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                       ParameterCollection& model)
    : LayeredRNNBuilder(Cells::kNo, layers, input_dim, hidden_dim, model, "gru-builder") {
  params.resize(layers);
  for (unsigned layer = 0; layer < layers; ++layer) {
    for (int gate = 0; gate < 3; ++gate) add_gate(inputs_of(layer), hid, params[layer]);
  }
}

GRUBuilder::State GRUBuilder::step(unsigned layer, const Expression& x, const State& previous) {
  const std::vector<Expression>& p = param_vars[layer];
  const Expression& hidden = previous.h;
  const Expression in = detail::step_dropout(x, dropout_rate, hidden);
  const Expression update_gate = logistic(detail::project(p[kBiasZ], p[kX2Z], in, p[kH2Z], hidden));
  Expression reset_hidden;
  if (detail::present(hidden)) {
    const Expression reset_gate =
        logistic(detail::project(p[kBiasR], p[kX2R], in, p[kH2R], hidden));
    reset_hidden = cmult(reset_gate, hidden);
  }
  const Expression candidate = tanh(detail::project(p[kBiasH], p[kX2H], in, p[kH2H], reset_hidden));
  return {detail::interpolate(hidden, candidate, update_gate), {}};
}

Expression GRUBuilder::add_input_impl(int prev, const Expression& x) {
  return detail::step_dropout(LayeredRNNBuilder::add_input_impl(prev, x), dropout_rate);
}

}  // namespace dynet
