#pragma once

// What the builders' implementations share.

#include <typeinfo>
#include <vector>

#include "dynet_lite/builders/rnn.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/ops/composing.h"

namespace dynet::detail {

/// An empty Expression stands for a state of zeros, whose terms are left out of the graph.
inline bool present(const Expression& x) { return x.pg != nullptr; }

inline float checked_dropout_rate(float rate) {
  require(rate >= 0 && rate <= 1, "set_dropout: the rate is ", rate, "; give one from 0 to 1");
  return rate;
}

/// Dropout with a new mask for each example of `x` or, if it is present, of `state`.
inline Expression step_dropout(const Expression& x, float rate, const Expression& state = {}) {
  if (rate == 0) return x;
  return dropout(present(state) ? with_batch(x, state) : x, rate);
}

inline Parameter add_bias(ParameterCollection& model, unsigned rows) {
  return model.add_parameters({rows}, ParameterInitConst(0));
}

inline Expression load(ComputationGraph& cg, const Parameter& weights, bool update) {
  return update ? parameter(cg, weights) : const_parameter(cg, weights);
}

/// Loads each layer's parameters, reusing the memory of `loaded`.
inline void load_layers(ComputationGraph& cg, const std::vector<std::vector<Parameter>>& layers,
                        bool update, std::vector<std::vector<Expression>>& loaded) {
  loaded.resize(layers.size());
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    loaded[layer].clear();
    for (const Parameter& p : layers[layer]) loaded[layer].push_back(load(cg, p, update));
  }
}

/// b + Wx + Uh, where h may be absent.
inline Expression project(const Expression& b, const Expression& w, const Expression& x,
                          const Expression& u, const Expression& h) {
  return present(h) ? affine_transform({b, w, x, u, h}) : affine_transform({b, w, x});
}

/// (1 - gate) * state + gate * candidate, where `state` may be absent.
inline Expression interpolate(const Expression& state, const Expression& candidate,
                              const Expression& gate) {
  return present(state) ? state + cmult(gate, candidate - state) : cmult(gate, candidate);
}

/// Draws an index from the softmax of one vector, with the engine `rndeng`.
unsigned draw_from_logits(const Expression& logits);

/// `source`, if it has the type of `target`.
template <class Builder>
const Builder& same_kind(const Builder& target, const RNNBuilder& source) {
  require(typeid(target) == typeid(source), "copy: the builders are of different kinds");
  return static_cast<const Builder&>(source);
}

template <class Handle>
void require_same_shapes(const std::vector<std::vector<Handle>>& target,
                         const std::vector<std::vector<Handle>>& source) {
  require(target.size() == source.size(), "copy: the source has ", source.size(),
          " layers of parameters and the target ", target.size());
  for (size_t layer = 0; layer < target.size(); ++layer) {
    require(target[layer].size() == source[layer].size(), "copy: the source has ",
            source[layer].size(), " parameters a layer and the target ", target[layer].size());
    for (size_t i = 0; i < target[layer].size(); ++i) {
      target[layer][i].get_storage().require_shape_of(source[layer][i].get_storage());
    }
  }
}

}  // namespace dynet::detail
