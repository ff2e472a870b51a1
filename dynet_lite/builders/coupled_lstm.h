#pragma once

#include <string>
#include <vector>

#include "dynet_lite/builders/layered_rnn.h"

namespace dynet {
namespace detail {

/// An LSTM whose forget gate is 1 minus its input gate.
struct CoupledGateLSTMBuilder : LayeredRNNBuilder {
  /// Rates for each layer's input, its last output, and the cell as the peepholes see it.
  void set_dropout(float d) override { set_dropout(d, d, d); }
  void set_dropout(float d, float d_h, float d_c);

 protected:
  enum class Variant { kCoupled, kFast, kDeep };

  CoupledGateLSTMBuilder() : LayeredRNNBuilder(Cells::kYes) {}
  CoupledGateLSTMBuilder(unsigned layer_count, unsigned inputs, unsigned outputs,
                         ParameterCollection& model, const std::string& name, Variant variant);

  State step(unsigned layer, const Expression& x, const State& previous) override;

 private:
  Variant variant_ = Variant::kCoupled;
};

}  // namespace detail

/// The coupled LSTM with peepholes: the input gate sees the old cell, the output gate the new.
struct CoupledLSTMBuilder : detail::CoupledGateLSTMBuilder {
  CoupledLSTMBuilder() = default;
  explicit CoupledLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                              ParameterCollection& model)
      : CoupledGateLSTMBuilder(layers, input_dim, hidden_dim, model, "lstm-builder",
                               Variant::kCoupled) {}
};

/// The coupled LSTM without peepholes. It has unused vectors for them, as model files do.
struct FastLSTMBuilder : detail::CoupledGateLSTMBuilder {
  FastLSTMBuilder() = default;
  explicit FastLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                           ParameterCollection& model)
      : CoupledGateLSTMBuilder(layers, input_dim, hidden_dim, model, "fast-lstm-builder",
                               Variant::kFast) {}
};

/// The coupled LSTM in which every layer sees the input, and add_input returns every layer's
/// output.
struct DeepLSTMBuilder : detail::CoupledGateLSTMBuilder {
  DeepLSTMBuilder() = default;
  explicit DeepLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                           ParameterCollection& model)
      : CoupledGateLSTMBuilder(layers, input_dim, hidden_dim, model, "deep-lstm-builder",
                               Variant::kDeep) {}

  /// What each add_input of this sequence returned.
  std::vector<Expression> o;

 protected:
  State step(unsigned layer, const Expression& x, const State& previous) override;
  void start_new_sequence_impl(const std::vector<Expression>& h_0) override;
  Expression add_input_impl(int prev, const Expression& x) override;

 private:
  Expression input_;
};

}  // namespace dynet
