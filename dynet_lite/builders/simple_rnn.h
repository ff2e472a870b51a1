#pragma once

#include "dynet_lite/builders/layered_rnn.h"

namespace dynet {

/// h' = tanh(Wx + Uh + b).
struct SimpleRNNBuilder : detail::LayeredRNNBuilder {
  SimpleRNNBuilder() : LayeredRNNBuilder(Cells::kNo) {}
  /// `support_lags` adds the weights that add_auxiliary_input needs.
  explicit SimpleRNNBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                            ParameterCollection& model, bool support_lags = false);

  /// add_input, with one more term in every layer: a matrix times `aux`, of the output's size.
  Expression add_auxiliary_input(const Expression& x, const Expression& aux);

 protected:
  State step(unsigned layer, const Expression& x, const State& previous) override;

 private:
  Expression auxiliary_;
};

}  // namespace dynet
