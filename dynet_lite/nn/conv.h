#pragma once

// The filters are stored as PyTorch's are, and turned in the graph.

#include "dynet_lite/nn/module.h"
#include "dynet_lite/ops/convolution.h"

namespace dynet {
namespace nn {

/// The settings of a convolutional layer. The first five are as in ConvolutionOptions.
struct ConvOptions {
  Size2d stride = 1, padding = 0, dilation = 1;
  unsigned groups = 1;
  Size2d output_padding = 0;
  /// Whether it has a bias.
  bool bias = true;
  /// By default both are uniform within 1 / sqrt(inputs). An initializer fills the filter in the
  /// order of conv2d or conv_transpose2d, so it counts inputs and outputs as it does there.
  detail::Initializer weight_init{}, bias_init{};
};

}  // namespace nn

namespace detail {

/// What the convolutional layers have in common.
struct ConvolutionLayer : nn::Module {
  Parameter weight, bias;
  ConvolutionOptions options;

 protected:
  ConvolutionLayer(ParameterCollection& model, const std::string& name, unsigned inputs,
                   unsigned outputs, const Dim& kernel, bool transposed,
                   const nn::ConvOptions& settings);
  /// In the order that the ops take.
  Expression filter(ComputationGraph& graph) const;
  Expression with_bias(const Expression& y, unsigned axis) const;
};

}  // namespace detail

namespace nn {

/// A convolution along a sequence.
struct Conv1d : detail::ConvolutionLayer {
  /// Adds "weight" {outputs,inputs / groups,kernel} and "bias" {outputs}.
  Conv1d(ParameterCollection& model, const std::string& name, unsigned inputs, unsigned outputs,
         unsigned kernel, const ConvOptions& settings = {})
      : ConvolutionLayer(model, name, inputs, outputs, {kernel}, false, settings) {}
  /// Maps x {inputs,positions} to {outputs,new positions}.
  Expression operator()(const Expression& x) const;
};

/// A convolution over an image.
struct Conv2d : detail::ConvolutionLayer {
  /// Adds "weight" {outputs,inputs / groups,rows,columns} and "bias" {outputs}.
  Conv2d(ParameterCollection& model, const std::string& name, unsigned inputs, unsigned outputs,
         Size2d kernel, const ConvOptions& settings = {})
      : ConvolutionLayer(model, name, inputs, outputs, {kernel.rows, kernel.columns}, false,
                         settings) {}
  /// Maps x {rows,columns,inputs} to {new rows,new columns,outputs}.
  Expression operator()(const Expression& x) const;
};

/// A transposed convolution, which enlarges an image.
struct ConvTranspose2d : detail::ConvolutionLayer {
  /// Adds "weight" {inputs,outputs / groups,rows,columns} and "bias" {outputs}.
  ConvTranspose2d(ParameterCollection& model, const std::string& name, unsigned inputs,
                  unsigned outputs, Size2d kernel, const ConvOptions& settings = {})
      : ConvolutionLayer(model, name, inputs, outputs, {kernel.rows, kernel.columns}, true,
                         settings) {}
  /// Maps x {rows,columns,inputs} to {new rows,new columns,outputs}.
  Expression operator()(const Expression& x) const;
};

/// An image {rows,columns,channels} or a sequence {channels,positions} as a vector in PyTorch's
/// order: channel after channel, and row after row.
Expression flatten(const Expression& x);
/// The image or the sequence of that shape which `flatten` makes into x.
Expression unflatten(const Expression& x, const Dim& shape);

}  // namespace nn
}  // namespace dynet
