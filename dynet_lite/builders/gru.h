#pragma once

#include "dynet_lite/builders/layered_rnn.h"

namespace dynet {

/// The gated recurrent unit. Its dropout is drawn anew at each step, for each layer's input and for
/// what add_input returns.
struct GRUBuilder : detail::LayeredRNNBuilder {
  GRUBuilder() : LayeredRNNBuilder(Cells::kNo) {}
  explicit GRUBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                      ParameterCollection& model);

  void set_dropout(float d) override { LayeredRNNBuilder::set_dropout(d, 0); }

 protected:
  State step(unsigned layer, const Expression& x, const State& previous) override;
  bool uses_masks() const override { return false; }
  Expression add_input_impl(int prev, const Expression& x) override;
};

}  // namespace dynet
