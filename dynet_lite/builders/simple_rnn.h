#pragma once

#include "dynet_lite/builders/layered_rnn.h"

namespace dynet {

/// The Elman network: h' = tanh(Wx + Uh + b) in each layer.
struct SimpleRNNBuilder : detail::LayeredRNNBuilder {
  /// A builder without layers, to assign another to.
  SimpleRNNBuilder() : LayeredRNNBuilder(Cells::kNo) {}
  /// Adds the weights of `layers` layers from {input_dim} to {hidden_dim} to `model`, and with
  /// `support_lags` those that add_auxiliary_input needs.
  explicit SimpleRNNBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                            ParameterCollection& model, bool support_lags = false);

  /// Adds a step on x {input_dim} in which each layer also adds a matrix times aux {hidden_dim}.
  Expression add_auxiliary_input(const Expression& x, const Expression& aux);

 protected:
  State step(unsigned layer, const Expression& x, const State& previous) override;

 private:
  Expression auxiliary_;
};

}  // namespace dynet
