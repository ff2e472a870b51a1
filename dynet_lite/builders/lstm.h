#pragma once

#include <string>
#include <vector>

#include "dynet_lite/builders/layered_rnn.h"

namespace dynet {
namespace detail {

/// An LSTM whose input, forget and output gates and new memory come from one product.
struct FourGateLSTMBuilder : LayeredRNNBuilder {
  void copy(const RNNBuilder& source) override;

  /// Whether it normalises its two products and its cell, and each layer's gains and biases for it.
  bool ln_lstm = false;
  std::vector<std::vector<Parameter>> ln_params;
  std::vector<std::vector<Expression>> ln_param_vars;
  /// Added to the forget gate.
  float forget_bias = 1;

 protected:
  FourGateLSTMBuilder() : LayeredRNNBuilder(Cells::kYes) {}
  struct Options {
    std::string name;
    bool normalised = false;
    float forget_bias = 1;
    bool pruned = false;
  };
  FourGateLSTMBuilder(unsigned layer_count, unsigned inputs, unsigned outputs,
                      ParameterCollection& model, const Options& options);

  State step(unsigned layer, const Expression& x, const State& previous) override;
  /// The four gates before their activations. `before` may be empty.
  virtual Expression gates(unsigned layer, const Expression& x, const Expression& before);
  void new_graph_impl(ComputationGraph& cg, bool update) override;
};

}  // namespace detail

/// The standard LSTM, without peepholes.
struct VanillaLSTMBuilder : detail::FourGateLSTMBuilder {
  VanillaLSTMBuilder() = default;
  explicit VanillaLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                              ParameterCollection& model, bool ln_lstm = false,
                              float forget_bias = 1.F);
};

/// The usual LSTM.
using LSTMBuilder = VanillaLSTMBuilder;

/// The standard LSTM, with optional noise on its weights.
struct CompactVanillaLSTMBuilder : detail::FourGateLSTMBuilder {
  CompactVanillaLSTMBuilder() = default;
  explicit CompactVanillaLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                                     ParameterCollection& model);

  /// Adds Gaussian noise to the weights, drawn anew at each step.
  void set_weightnoise(float stddev);

  /// The standard deviation of that noise.
  float weightnoise_std = 0;

 protected:
  Expression gates(unsigned layer, const Expression& x, const Expression& before) override;
};

/// The standard LSTM, whose smallest weights can be pruned.
struct SparseLSTMBuilder : detail::FourGateLSTMBuilder {
  SparseLSTMBuilder() = default;
  explicit SparseLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                             ParameterCollection& model, bool ln_lstm = false,
                             float forget_bias = 1.F);

  /// Masks that fraction (0 to 1) of the matrices' weights which is smallest, over all layers.
  void set_sparsity(float fraction);

 protected:
  void new_graph_impl(ComputationGraph& cg, bool update) override;
};

}  // namespace dynet
