#pragma once

#include "dynet_lite/nn/module.h"

namespace dynet::nn {

/// The settings of a Linear layer.
struct LinearOptions {
  /// Whether it has a bias.
  bool bias = true;
  /// By default both are uniform within 1 / sqrt(inputs).
  detail::Initializer weight_init{}, bias_init{};
};

/// weight * x + bias.
struct Linear : Module {
  /// Adds "weight" {outputs,inputs} and "bias" {outputs}.
  Linear(ParameterCollection& model, const std::string& name, unsigned inputs, unsigned outputs,
         const LinearOptions& options = {});
  /// Maps x {inputs,...} to {outputs,...}.
  Expression operator()(const Expression& x) const;

  Parameter weight, bias;
};

/// A table with a vector for each id. Its gradient is sparse.
struct Embedding : Module {
  /// Adds "weight", with `count` rows of {size}.
  Embedding(ParameterCollection& model, const std::string& name, unsigned count, unsigned size,
            const ParameterInit& init = ParameterInitNormal());
  /// The sequence {size,positions} of a list of ids. Several lists of one length give a minibatch.
  Expression operator()(ComputationGraph& cg, const detail::Indices& ids) const;

  LookupParameter weight;
};

/// Sets each element to 0 with probability p, and scales the others up, while the graph trains.
struct Dropout {
  /// The probability is from 0 to 1.
  explicit Dropout(float probability = 0.5F) : p(probability) {}
  /// dropout(x, p).
  Expression operator()(const Expression& x) const;

  float p;
};

}  // namespace dynet::nn
