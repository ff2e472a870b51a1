#pragma once

#include <vector>

#include "dynet_lite/graph/graph.h"
#include "dynet_lite/params/collection.h"

namespace dynet::detail {

/// The weights and the states of a stack of recurrent layers, over a sequence or a tree.
struct LayerStack {
  /// The subcollection that holds the parameters.
  ParameterCollection local_model;
  /// Each layer's parameters, and their nodes in the current graph.
  std::vector<std::vector<Parameter>> params;
  std::vector<std::vector<Expression>> param_vars;
  /// The hidden states and the cell states, by step or tree node and then by layer.
  std::vector<std::vector<Expression>> h, c;
  /// Each layer's initial hidden state and cell state; empty unless `has_initial_state`.
  std::vector<Expression> h0, c0;
  bool has_initial_state = false;
  unsigned layers = 0;

 protected:
  void load_weights(ComputationGraph& cg, bool update);
  /// Forgets all states. `initial` is empty, or `size` expressions with the cell states first.
  void reset_states(const std::vector<Expression>& initial, unsigned size);
  /// An empty entry for `h` or `c`. It reuses an old one's memory, so a step allocates nothing.
  std::vector<Expression> new_entry();

 private:
  std::vector<std::vector<Expression>> spare_entries_;
};

}  // namespace dynet::detail
