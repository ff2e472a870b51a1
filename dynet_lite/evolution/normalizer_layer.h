#pragma once

#include "dynet_lite/evolution/normalizer.h"
#include "dynet_lite/nn/module.h"

namespace dynet::nn {

/// An ObservationNormalizer as a layer. Its statistics are parameters that are never trained, so
/// they are saved, loaded and exported with the policy.
struct Normalizer : Module {
  /// Adds "mean" and "var" {size}, and "count" {1}. Until it has observed, it changes nothing.
  Normalizer(ParameterCollection& model, const std::string& name, unsigned size);
  /// (x - mean) / deviation, for x {size}. A number that has not varied is only centered.
  Expression operator()(const Expression& x) const;

  /// What it has observed.
  ObservationNormalizer statistics() const;
  /// Replaces that.
  void set_statistics(const ObservationNormalizer& observed);

  Parameter mean, var, count;
};

}  // namespace dynet::nn
