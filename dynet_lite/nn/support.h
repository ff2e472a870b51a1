#pragma once

// What the layers' implementations share.

#include <cmath>

#include "dynet_lite/nn/module.h"
#include "dynet_lite/ops/composing.h"

namespace dynet::detail {

/// PyTorch's usual first weights, for a layer with that many inputs to each output.
inline ParameterInitUniform uniform_for(size_t inputs) {
  return {1 / std::sqrt(static_cast<float>(std::max<size_t>(inputs, 1)))};
}

/// A vector that is saved with the model, but is never trained or perturbed.
inline Parameter add_statistic(ParameterCollection& model, const char* name, unsigned size,
                               float start) {
  Parameter statistic = model.add_parameters({size}, ParameterInitConst(start), name);
  statistic.get_storage().is_statistic = true;
  statistic.set_updated(false);
  return statistic;
}

/// w * x + bias, in the graph of x. The bias may be an empty handle.
inline Expression affine_by(const Parameter& w, const Parameter& bias, const Expression& x) {
  ComputationGraph& graph = graph_of(x);
  const Expression weights = parameter(graph, w);
  return bias.p ? affine_transform({parameter(graph, bias), weights, x}) : weights * x;
}

}  // namespace dynet::detail
