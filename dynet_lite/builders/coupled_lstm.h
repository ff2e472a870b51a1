#pragma once

#include <vector>

#include "dynet_lite/builders/layered_rnn.h"

namespace dynet {

/// An LSTM whose forget gate is 1 minus its input gate. It has peepholes: the input gate sees the
/// old cell state, and the output gate the new one.
struct CoupledLSTMBuilder : detail::LayeredRNNBuilder {
  /// A builder without layers, to assign another to.
  CoupledLSTMBuilder() : LayeredRNNBuilder(Cells::kYes) {}
  /// Adds the weights of `layers` layers from {input_dim} to {hidden_dim} to `model`.
  explicit CoupledLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                              ParameterCollection& model)
      : CoupledLSTMBuilder(Variant::kCoupled, layers, input_dim, hidden_dim, model) {}

  /// Drops each layer's input, hidden state and peephole inputs at the rate `d`.
  void set_dropout(float d) override { set_dropout(d, d, d); }
  /// Sets the dropout rates of each layer's input, hidden state and peephole inputs.
  void set_dropout(float d, float d_h, float d_c);

 protected:
  enum class Variant { kCoupled, kFast, kDeep };
  CoupledLSTMBuilder(Variant variant, unsigned layer_count, unsigned inputs, unsigned outputs,
                     ParameterCollection& model);

  State step(unsigned layer, const Expression& x, const State& previous) override;

 private:
  Variant variant_ = Variant::kCoupled;
};

/// The coupled LSTM without peepholes. It has unused vectors for them, as model files do.
struct FastLSTMBuilder : CoupledLSTMBuilder {
  /// A builder without layers, to assign another to.
  FastLSTMBuilder() = default;
  /// Adds the weights of `layers` layers from {input_dim} to {hidden_dim} to `model`.
  explicit FastLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                           ParameterCollection& model)
      : CoupledLSTMBuilder(Variant::kFast, layers, input_dim, hidden_dim, model) {}
};

/// The coupled LSTM with skip connections: every layer sees the input, and add_input returns all
/// the layers' hidden states as one vector {layers * hidden_dim}.
struct DeepLSTMBuilder : CoupledLSTMBuilder {
  /// A builder without layers, to assign another to.
  DeepLSTMBuilder() = default;
  /// Adds the weights of `layers` layers from {input_dim} to {hidden_dim} to `model`.
  explicit DeepLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                           ParameterCollection& model)
      : CoupledLSTMBuilder(Variant::kDeep, layers, input_dim, hidden_dim, model) {}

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
