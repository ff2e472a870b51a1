#pragma once

// Linear layers whose weights are drawn anew at each call. One draw serves the whole minibatch.

#include "dynet_lite/nn/module.h"

namespace dynet::nn {

/// The settings of a NoisyLinear layer.
struct NoisyLinearOptions {
  /// Each sigma starts as this over sqrt(inputs).
  float sigma = 0.5F;
  /// For the means. By default they are uniform within 1 / sqrt(inputs).
  detail::Initializer weight_init{}, bias_init{};
};

/// A layer of NoisyNet, with factorised noise (Fortunato et al., 2018). Unless the graph trains, it
/// uses the means alone.
struct NoisyLinear : Module {
  /// Adds "weight_mu" and "weight_sigma" {outputs,inputs}, and "bias_mu" and "bias_sigma".
  NoisyLinear(ParameterCollection& model, const std::string& name, unsigned inputs,
              unsigned outputs, const NoisyLinearOptions& options = {});
  /// Maps x {inputs,positions} to {outputs,positions}.
  Expression operator()(const Expression& x) const;

  Parameter weight_mu, weight_sigma, bias_mu, bias_sigma;
};

/// The settings of a BayesianLinear layer.
struct BayesianLinearOptions {
  /// Of the prior, which is normal about 0.
  float prior_stddev = 1;
  /// For the means. By default they are uniform within 1 / sqrt(inputs).
  detail::Initializer weight_init{}, bias_init{};
  /// By default each rho is -5.
  detail::Initializer rho_init{};
};

/// A layer with a normal posterior for each weight, of mean mu and standard deviation softplus(rho)
/// (Blundell et al., 2015). It draws even if the graph does not train, as a prediction is the mean
/// of several draws.
struct BayesianLinear : Module {
  /// Adds "weight_mu" and "weight_rho" {outputs,inputs}, and "bias_mu" and "bias_rho".
  BayesianLinear(ParameterCollection& model, const std::string& name, unsigned inputs,
                 unsigned outputs, const BayesianLinearOptions& options = {});
  /// Maps x {inputs,positions} to {outputs,positions}.
  Expression operator()(const Expression& x) const;
  /// The Kullback-Leibler divergence of the posterior from the prior, as {1}.
  Expression kl(ComputationGraph& cg) const;

  Parameter weight_mu, weight_rho, bias_mu, bias_rho;
  float prior_stddev;
};

}  // namespace dynet::nn
