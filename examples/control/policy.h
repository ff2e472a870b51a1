#pragma once

#include <vector>

#include "support/layer.h"

namespace control {

/// Dense layers with tanh between them.
class Perceptron {
 public:
  /// `sizes` are those of the input, each hidden layer and the output.
  Perceptron(dynet::ParameterCollection& model, const std::vector<unsigned>& sizes) {
    for (size_t i = 1; i < sizes.size(); ++i) layers_.emplace_back(model, sizes[i - 1], sizes[i]);
  }

  /// Maps x {sizes.front()} to {sizes.back()}.
  dynet::Expression operator()(dynet::Expression x) const {
    for (size_t i = 0; i + 1 < layers_.size(); ++i) x = tanh(layers_[i](x));
    return layers_.back()(x);
  }

 private:
  std::vector<examples::Layer> layers_;
};

}  // namespace control
