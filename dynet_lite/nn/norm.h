#pragma once

#include "dynet_lite/nn/module.h"

namespace dynet {
namespace nn {

/// The settings of a LayerNorm or a batch norm.
struct NormOptions {
  /// It is added to the variance.
  float epsilon = 1e-5F;
  /// For a batch norm: the share of the way that a running statistic moves to a minibatch's.
  float momentum = 0.1F;
  /// By default the weights are 1 and the bias is 0.
  detail::Initializer weight_init{}, bias_init{};
};

/// Normalises each column to mean 0 and variance 1, then scales and shifts it.
struct LayerNorm : Module {
  /// Adds "weight" and "bias" {features}.
  LayerNorm(ParameterCollection& model, const std::string& name, unsigned features,
            const NormOptions& options = {});
  /// x is {features,positions}.
  Expression operator()(const Expression& x) const;

  Parameter weight, bias;
  float epsilon;
};

/// Divides each column by its root mean square, then scales it.
struct RMSNorm : Module {
  /// Adds "weight" {features}.
  RMSNorm(ParameterCollection& model, const std::string& name, unsigned features,
          float eps = 0x1p-23F, const ParameterInit& init = ParameterInitConst(1));
  /// x is {features,positions}.
  Expression operator()(const Expression& x) const;

  Parameter weight;
  float epsilon;
};

}  // namespace nn

namespace detail {

/// While the graph trains, it normalises by the statistics of the minibatch, and each forward pass
/// moves the running ones, unless the graph has a population. Otherwise it uses the running ones.
struct BatchNormLayer : nn::Module {
  /// Normalises each channel of x, then scales and shifts it.
  Expression operator()(const Expression& x) const;

  Parameter weight, bias;
  /// They are saved with the model, and never trained or perturbed.
  Parameter running_mean, running_var;
  float epsilon, momentum;

 protected:
  BatchNormLayer(ParameterCollection& model, const std::string& name, unsigned channels,
                 unsigned axis, const nn::NormOptions& options);

 private:
  unsigned axis_;
};

}  // namespace detail

namespace nn {

/// Batch normalisation of vectors {channels}, or of sequences {channels,positions}.
struct BatchNorm1d : detail::BatchNormLayer {
  /// Adds "weight", "bias", "running_mean" and "running_var", all {channels}.
  BatchNorm1d(ParameterCollection& model, const std::string& name, unsigned channels,
              const NormOptions& options = {})
      : BatchNormLayer(model, name, channels, 0, options) {}
};

/// Batch normalisation of images {rows,columns,channels}.
struct BatchNorm2d : detail::BatchNormLayer {
  /// Adds "weight", "bias", "running_mean" and "running_var", all {channels}.
  BatchNorm2d(ParameterCollection& model, const std::string& name, unsigned channels,
              const NormOptions& options = {})
      : BatchNormLayer(model, name, channels, 2, options) {}
};

}  // namespace nn
}  // namespace dynet
