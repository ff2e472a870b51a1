#pragma once

#include <string>

#include "dynet_lite/graph/graph.h"
#include "dynet_lite/params/collection.h"

namespace dynet {
namespace detail {

/// An option that takes any ParameterInit, which need only outlive the layer's constructor.
struct Initializer {
  Initializer() = default;
  Initializer(const ParameterInit& init) : given(&init) {}

  const ParameterInit& or_else(const ParameterInit& usual) const {
    return given != nullptr ? *given : usual;
  }

  const ParameterInit* given = nullptr;
};

}  // namespace detail

namespace nn {

/// What every layer with weights has. A layer is a handle: a copy shares the weights.
struct Module {
  /// Adds a subcollection of that name to `model`.
  Module(ParameterCollection& model, const std::string& name)
      : parameters(model.add_subcollection(name)) {}

  /// The layer's weights, under PyTorch's names.
  ParameterCollection parameters;
};

}  // namespace nn
}  // namespace dynet
