#include "dynet_lite/builders/lstm.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dynet_lite/builders/support.h"
#include "dynet_lite/engine/building.h"
#include "dynet_lite/nodes/lstm_cell.h"

namespace dynet {
namespace {

enum { kX2G, kH2G, kBias };
/// A pruned layer stores a mask for each matrix before its bias.
enum { kX2GMask = 2, kH2GMask, kPrunedBias };
enum { kGainH, kShiftH, kGainX, kShiftX, kGainC, kShiftC };

float checked_bias(float forget_bias) {
  detail::require(std::isfinite(forget_bias), "LSTMBuilder: the forget bias is ", forget_bias,
                  "; give a finite one");
  return forget_bias;
}

}  // namespace

namespace detail {

FourGateLSTMBuilder::FourGateLSTMBuilder(unsigned layer_count, unsigned inputs, unsigned outputs,
                                         ParameterCollection& model, const Options& options)
    : LayeredRNNBuilder(Cells::kYes, layer_count, inputs, outputs, model, options.name),
      ln_lstm(options.normalised),
      forget_bias(options.forget_bias) {
  for (unsigned layer = 0; layer < layers; ++layer) {
    std::vector<Parameter>& p = params.emplace_back();
    p.push_back(local_model.add_parameters({4 * hid, inputs_of(layer)}));
    p.push_back(local_model.add_parameters({4 * hid, hid}));
    if (options.pruned) {
      for (const int matrix : {kX2G, kH2G}) {
        p.push_back(local_model.add_parameters(p[matrix].dim(), ParameterInitConst(1)));
        p.back().set_updated(false);
      }
    }
    p.push_back(add_bias(local_model, 4 * hid));

    if (!ln_lstm) continue;
    // In the parent collection, which is where model files have them.
    std::vector<Parameter>& norms = ln_params.emplace_back();
    for (const unsigned rows : {4 * hid, 4 * hid, hid}) {
      norms.push_back(model.add_parameters({rows}, ParameterInitConst(1)));
      norms.push_back(add_bias(model, rows));
    }
  }
}

void FourGateLSTMBuilder::copy(const RNNBuilder& source) {
  const FourGateLSTMBuilder& other = same_kind(*this, source);
  require(ln_lstm == other.ln_lstm, "copy: only one of the builders has layer normalisation");
  LayeredRNNBuilder::copy(source);
  ln_params = other.ln_params;
}

void FourGateLSTMBuilder::new_graph_impl(ComputationGraph& cg, bool update) {
  LayeredRNNBuilder::new_graph_impl(cg, update);
  load_layers(cg, ln_params, update, ln_param_vars);
}

Expression FourGateLSTMBuilder::gates(unsigned layer, const Expression& x,
                                      const Expression& before) {
  const std::vector<Expression>& p = param_vars[layer];
  if (!ln_lstm) return project(p[kBias], p[kX2G], x, p[kH2G], before);
  const std::vector<Expression>& n = ln_param_vars[layer];
  const Expression from_input = p[kBias] + layer_norm(p[kX2G] * x, n[kGainX], n[kShiftX]);
  if (!present(before)) return from_input;
  return from_input + layer_norm(p[kH2G] * before, n[kGainH], n[kShiftH]);
}

FourGateLSTMBuilder::State FourGateLSTMBuilder::step(unsigned layer, const Expression& x,
                                                     const State& previous) {
  const Expression in = masked(layer, kInputMask, x);
  const Expression all = gates(layer, in, masked(layer, kOutputMask, previous.h));
  const Expression arguments[] = {all, previous.c};
  const Expression cell = add<LstmCellOp>("add_input", {arguments, present(previous.c) ? 2U : 1U},
                                          LstmCellOp::Result::kCell, forget_bias);
  Expression shown = cell;
  if (ln_lstm) {
    shown = layer_norm(cell, ln_param_vars[layer][kGainC], ln_param_vars[layer][kShiftC]);
  }
  return {add<LstmCellOp>("add_input", {all, shown}, LstmCellOp::Result::kOutput, 0.F), cell};
}

}  // namespace detail

VanillaLSTMBuilder::VanillaLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                                       ParameterCollection& model, bool ln_lstm, float forget_bias)
    : FourGateLSTMBuilder(layers, input_dim, hidden_dim, model,
                          {"vanilla-lstm-builder", ln_lstm, checked_bias(forget_bias)}) {}

CompactVanillaLSTMBuilder::CompactVanillaLSTMBuilder(unsigned layers, unsigned input_dim,
                                                     unsigned hidden_dim,
                                                     ParameterCollection& model)
    : FourGateLSTMBuilder(layers, input_dim, hidden_dim, model, {"compact-vanilla-lstm-builder"}) {}

void CompactVanillaLSTMBuilder::set_weightnoise(float stddev) {
  detail::require(stddev >= 0 && std::isfinite(stddev),
                  "set_weightnoise: the standard deviation is ", stddev, "; give 0 or more");
  weightnoise_std = stddev;
}

Expression CompactVanillaLSTMBuilder::gates(unsigned layer, const Expression& x,
                                            const Expression& before) {
  if (weightnoise_std == 0) return FourGateLSTMBuilder::gates(layer, x, before);
  const auto noisy = [&](int i) { return noise(param_vars[layer][i], weightnoise_std); };
  // One at a time, so that every compiler draws the noise in the same order.
  const Expression x2g = noisy(kX2G);
  const Expression h2g = noisy(kH2G);
  return detail::project(noisy(kBias), x2g, x, h2g, before);
}

SparseLSTMBuilder::SparseLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                                     ParameterCollection& model, bool ln_lstm, float forget_bias)
    : FourGateLSTMBuilder(
          layers, input_dim, hidden_dim, model,
          {"vanilla-lstm-builder", ln_lstm, checked_bias(forget_bias), /*pruned=*/true}) {}

void SparseLSTMBuilder::new_graph_impl(ComputationGraph& cg, bool update) {
  FourGateLSTMBuilder::new_graph_impl(cg, update);
  for (std::vector<Expression>& p : param_vars) {
    p = {cmult(p[kX2G], p[kX2GMask]), cmult(p[kH2G], p[kH2GMask]), p[kPrunedBias]};
  }
}

void SparseLSTMBuilder::set_sparsity(float fraction) {
  detail::require(fraction >= 0 && fraction <= 1, "set_sparsity: the fraction is ", fraction,
                  "; give one from 0 to 1");
  std::vector<float> magnitudes;
  for (const std::vector<Parameter>& p : params) {
    for (const int matrix : {kX2G, kH2G}) {
      for (const float weight : as_vector(*p[matrix].values())) {
        magnitudes.push_back(std::isnan(weight) ? 0 : std::abs(weight));
      }
    }
  }

  std::vector<size_t> order(magnitudes.size());
  std::iota(order.begin(), order.end(), size_t{0});
  const auto first_kept = order.begin() + std::lround(double{fraction} * order.size());
  std::nth_element(order.begin(), first_kept, order.end(),
                   [&](size_t a, size_t b) { return magnitudes[a] < magnitudes[b]; });
  std::vector<float> kept(order.size(), 1);
  for (auto pruned = order.begin(); pruned != first_kept; ++pruned) kept[*pruned] = 0;

  auto next = kept.begin();
  for (std::vector<Parameter>& p : params) {
    for (const int mask : {kX2GMask, kH2GMask}) {
      const auto end = next + p[mask].dim().size();
      p[mask].set_value({next, end});
      next = end;
    }
  }
}

}  // namespace dynet
