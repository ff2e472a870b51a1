#include "dynet_lite/builders/simple_rnn.h"

#include "dynet_lite/builders/support.h"
#include "dynet_lite/devices/util/scope_exit.h"

namespace dynet {
namespace {

enum { kFromInput, kFromHidden, kHiddenBias, kFromAuxiliary };

}  // namespace

SimpleRNNBuilder::SimpleRNNBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                                   ParameterCollection& model, bool support_lags)
    : LayeredRNNBuilder(Cells::kNo, layers, input_dim, hidden_dim, model, "simple-rnn-builder") {
  for (unsigned layer = 0; layer < layers; ++layer) {
    add_gate(inputs_of(layer), hid, params.emplace_back());
    if (support_lags) params.back().push_back(local_model.add_parameters({hid, hid}));
  }
}

Expression SimpleRNNBuilder::add_auxiliary_input(const Expression& x, const Expression& aux) {
  detail::require(!params.empty() && params.front().size() > kFromAuxiliary,
                  "add_auxiliary_input: the builder has no weights for it; make it with "
                  "support_lags = true");
  auxiliary_ = aux;
  const detail::ScopeExit forget([&] { auxiliary_ = {}; });
  return add_input(x);
}

SimpleRNNBuilder::State SimpleRNNBuilder::step(unsigned layer, const Expression& x,
                                               const State& previous) {
  const std::vector<Expression>& p = param_vars[layer];
  const Expression in = masked(layer, kInputMask, x);
  const Expression hidden = masked(layer, kHiddenMask, previous.h);
  Expression total = detail::project(p[kHiddenBias], p[kFromInput], in, p[kFromHidden], hidden);
  if (detail::present(auxiliary_)) total = affine_transform({total, p[kFromAuxiliary], auxiliary_});
  return {tanh(total), {}};
}

}  // namespace dynet
