#include "dynet_lite/builders/lstm.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dynet_lite/builders/support.h"
#include "dynet_lite/nodes/lstm_cell.h"

namespace dynet {

using namespace detail;

namespace {

enum { kX2G, kH2G, kBias };
/// A pruned layer stores a mask for each matrix before its bias.
enum { kX2GMask = 2, kH2GMask, kPrunedBias };
enum { kGainH, kShiftH, kGainX, kShiftX, kGainC, kShiftC };

/// The name of the subcollection. It checks the bias first, so that a refusal adds nothing.
const char* checked_name(bool compact, float forget_bias) {
  require(std::isfinite(forget_bias), "LSTMBuilder: the forget bias is ", forget_bias,
          "; give a finite one");
  return compact ? "compact-vanilla-lstm-builder" : "vanilla-lstm-builder";
}

}  // namespace

VanillaLSTMBuilder::VanillaLSTMBuilder(Variant variant, unsigned layer_count, unsigned inputs,
                                       unsigned outputs, ParameterCollection& model, bool normalise,
                                       float forget)
    : LayeredRNNBuilder(Cells::kYes, layer_count, inputs, outputs, model,
                        checked_name(variant == Variant::kCompact, forget)),
      ln_lstm(normalise),
      forget_bias(forget) {
  for (unsigned layer = 0; layer < layers; ++layer) {
    std::vector<Parameter>& p = params.emplace_back();
    p.push_back(local_model.add_parameters({4 * hid, inputs_of(layer)}));
    p.push_back(local_model.add_parameters({4 * hid, hid}));
    if (variant == Variant::kSparse) {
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

void VanillaLSTMBuilder::copy(const RNNBuilder& source) {
  const VanillaLSTMBuilder& other = same_kind(*this, source);
  require(ln_lstm == other.ln_lstm, "copy: only one of the builders has layer normalisation");
  LayeredRNNBuilder::copy(source);
  ln_params = other.ln_params;
}

void VanillaLSTMBuilder::new_graph_impl(ComputationGraph& cg, bool update) {
  LayeredRNNBuilder::new_graph_impl(cg, update);
  load_layers(cg, ln_params, update, ln_param_vars);
}

Expression VanillaLSTMBuilder::gates(unsigned layer, const Expression& x,
                                     const Expression& hidden) {
  const std::vector<Expression>& p = param_vars[layer];
  if (!ln_lstm) return project(p[kBias], p[kX2G], x, p[kH2G], hidden);
  const std::vector<Expression>& n = ln_param_vars[layer];
  const Expression from_input = p[kBias] + layer_norm(p[kX2G] * x, n[kGainX], n[kShiftX]);
  if (!present(hidden)) return from_input;
  return from_input + layer_norm(p[kH2G] * hidden, n[kGainH], n[kShiftH]);
}

VanillaLSTMBuilder::State VanillaLSTMBuilder::step(unsigned layer, const Expression& x,
                                                   const State& previous) {
  const Expression in = masked(layer, kInputMask, x);
  const Expression logits = gates(layer, in, masked(layer, kHiddenMask, previous.h));
  const Expression arguments[] = {logits, previous.c};
  const Span<Expression> known(arguments, present(previous.c) ? 2 : 1);
  const Expression cell =
      add<LstmCellOp>({known, "lstm_cell"}, LstmCellOp::Result::kCell, forget_bias);
  Expression normalised_cell = cell;
  if (ln_lstm) {
    normalised_cell = layer_norm(cell, ln_param_vars[layer][kGainC], ln_param_vars[layer][kShiftC]);
  }
  const Expression output = add<LstmCellOp>(Arguments({logits, normalised_cell}, "lstm_output"),
                                            LstmCellOp::Result::kOutput, 0.F);
  return {output, cell};
}

void CompactVanillaLSTMBuilder::set_weightnoise(float stddev) {
  require(stddev >= 0 && std::isfinite(stddev), "set_weightnoise: the standard deviation is ",
          stddev, "; give 0 or more");
  weightnoise_std = stddev;
}

Expression CompactVanillaLSTMBuilder::gates(unsigned layer, const Expression& x,
                                            const Expression& hidden) {
  if (weightnoise_std == 0) return VanillaLSTMBuilder::gates(layer, x, hidden);
  const auto noisy = [&](int i) { return noise(param_vars[layer][i], weightnoise_std); };
  // One at a time, so that every compiler draws the noise in the same order.
  const Expression x2g = noisy(kX2G);
  const Expression h2g = noisy(kH2G);
  return project(noisy(kBias), x2g, x, h2g, hidden);
}

void SparseLSTMBuilder::new_graph_impl(ComputationGraph& cg, bool update) {
  VanillaLSTMBuilder::new_graph_impl(cg, update);
  for (std::vector<Expression>& p : param_vars) {
    p = {cmult(p[kX2G], p[kX2GMask]), cmult(p[kH2G], p[kH2GMask]), p[kPrunedBias]};
  }
}

void SparseLSTMBuilder::set_sparsity(float fraction) {
  require(fraction >= 0 && fraction <= 1, "set_sparsity: the fraction is ", fraction,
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
  const auto first_unpruned = order.begin() + std::lround(double{fraction} * order.size());
  std::nth_element(order.begin(), first_unpruned, order.end(),
                   [&](size_t a, size_t b) { return magnitudes[a] < magnitudes[b]; });
  std::vector<float> mask_values(order.size(), 1);
  for (auto pruned = order.begin(); pruned != first_unpruned; ++pruned) mask_values[*pruned] = 0;

  auto next = mask_values.begin();
  for (std::vector<Parameter>& p : params) {
    for (const int mask : {kX2GMask, kH2GMask}) {
      const auto end = next + p[mask].dim().size();
      p[mask].set_value({next, end});
      next = end;
    }
  }
}

}  // namespace dynet
