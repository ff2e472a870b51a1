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
  const Expression& before = previous.h;
  const Expression in = detail::dropped(x, dropout_rate, before);
  const Expression update = logistic(detail::project(p[kBiasZ], p[kX2Z], in, p[kH2Z], before));
  if (!detail::present(before)) {
    return {cmult(update, tanh(affine_transform({p[kBiasH], p[kX2H], in}))), {}};
  }
  const Expression reset = logistic(affine_transform({p[kBiasR], p[kX2R], in, p[kH2R], before}));
  const Expression candidate =
      tanh(affine_transform({p[kBiasH], p[kX2H], in, p[kH2H], cmult(reset, before)}));
  return {detail::blend(before, candidate, update), {}};
}

Expression GRUBuilder::add_input_impl(int prev, const Expression& x) {
  return detail::dropped(LayeredRNNBuilder::add_input_impl(prev, x), dropout_rate);
}

}  // namespace dynet
