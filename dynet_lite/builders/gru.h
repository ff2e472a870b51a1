#pragma once

#include "dynet_lite/builders/layered_rnn.h"

namespace dynet {

/// The gated recurrent unit.
struct GRUBuilder : detail::LayeredRNNBuilder {
  /// A builder without layers, to assign another to.
  GRUBuilder() : LayeredRNNBuilder(Cells::kNo) {}
  /// Adds the weights of `layers` layers from {input_dim} to {hidden_dim} to `model`.
  explicit GRUBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                      ParameterCollection& model);

  /// Drops each layer's input and the step's output at the rate `d`, with new masks at each step.
  void set_dropout(float d) override { LayeredRNNBuilder::set_dropout(d, 0); }

 protected:
  State step(unsigned layer, const Expression& x, const State& previous) override;
  bool uses_masks() const override { return false; }
  Expression add_input_impl(int prev, const Expression& x) override;
};

}  // namespace dynet
