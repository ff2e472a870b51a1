#pragma once

#include <dynet/expr.h>

namespace examples {

/// A dense layer: Wx + b.
struct Layer {
  /// Adds W {outputs, inputs} and b {outputs} to `model`.
  Layer(dynet::ParameterCollection& model, unsigned inputs, unsigned outputs)
      : w(model.add_parameters({outputs, inputs})),
        b(model.add_parameters({outputs}, dynet::ParameterInitConst(0))) {}

  /// Maps x {inputs} to {outputs}.
  dynet::Expression operator()(const dynet::Expression& x) const {
    return dynet::affine_transform({parameter(*x.pg, b), parameter(*x.pg, w), x});
  }

  dynet::Parameter w, b;
};

}  // namespace examples
