#pragma once

#include <vector>

#include "dynet_lite/builders/layered_rnn.h"

namespace dynet {

/// The standard LSTM, without peepholes. One product gives its input, forget and output gates and
/// its candidate cell state, in that order.
struct VanillaLSTMBuilder : detail::LayeredRNNBuilder {
  /// A builder without layers, to assign another to.
  VanillaLSTMBuilder() : LayeredRNNBuilder(Cells::kYes) {}
  /// Adds the weights of `layers` layers from {input_dim} to {hidden_dim} to `model`. `ln_lstm`
  /// turns layer normalisation on, and `forget_bias` is added to the forget gate's logit.
  explicit VanillaLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                              ParameterCollection& model, bool ln_lstm = false,
                              float forget_bias = 1.F)
      : VanillaLSTMBuilder(Variant::kVanilla, layers, input_dim, hidden_dim, model, ln_lstm,
                           forget_bias) {}

  void copy(const RNNBuilder& source) override;

  /// Whether it normalises its two products and its cell, and each layer's gains and biases for it.
  bool ln_lstm = false;
  std::vector<std::vector<Parameter>> ln_params;
  std::vector<std::vector<Expression>> ln_param_vars;
  /// Added to the forget gate's logit.
  float forget_bias = 1;

 protected:
  enum class Variant { kVanilla, kCompact, kSparse };
  VanillaLSTMBuilder(Variant variant, unsigned layer_count, unsigned inputs, unsigned outputs,
                     ParameterCollection& model, bool normalise, float forget);

  State step(unsigned layer, const Expression& x, const State& previous) override;
  /// The logits of the four gates, {4 * hidden_dim}. `hidden` may be empty.
  virtual Expression gates(unsigned layer, const Expression& x, const Expression& hidden);
  void new_graph_impl(ComputationGraph& cg, bool update) override;
};

/// The usual name of VanillaLSTMBuilder.
using LSTMBuilder = VanillaLSTMBuilder;

/// The standard LSTM, with optional noise on its weights.
struct CompactVanillaLSTMBuilder : VanillaLSTMBuilder {
  /// A builder without layers, to assign another to.
  CompactVanillaLSTMBuilder() = default;
  /// Adds the weights of `layers` layers from {input_dim} to {hidden_dim} to `model`.
  explicit CompactVanillaLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                                     ParameterCollection& model)
      : VanillaLSTMBuilder(Variant::kCompact, layers, input_dim, hidden_dim, model, false, 1) {}

  /// Adds normal noise with this standard deviation to the weights, drawn anew at each step.
  void set_weightnoise(float stddev);

  /// The standard deviation of the noise on the weights.
  float weightnoise_std = 0;

 protected:
  Expression gates(unsigned layer, const Expression& x, const Expression& hidden) override;
};

/// The standard LSTM, whose smallest weights can be pruned.
struct SparseLSTMBuilder : VanillaLSTMBuilder {
  /// A builder without layers, to assign another to.
  SparseLSTMBuilder() = default;
  /// Adds the weights and the pruning masks of `layers` layers from {input_dim} to {hidden_dim} to
  /// `model`. `ln_lstm` turns layer normalisation on, and `forget_bias` shifts the forget gate.
  explicit SparseLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                             ParameterCollection& model, bool ln_lstm = false,
                             float forget_bias = 1.F)
      : VanillaLSTMBuilder(Variant::kSparse, layers, input_dim, hidden_dim, model, ln_lstm,
                           forget_bias) {}

  /// Prunes this fraction, from 0 to 1, of all the matrices' weights: those of least magnitude.
  void set_sparsity(float fraction);

 protected:
  void new_graph_impl(ComputationGraph& cg, bool update) override;
};

}  // namespace dynet
