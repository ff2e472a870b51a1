#pragma once

// Convolutions and pooling with PyTorch's settings. An image is {rows, columns, channels}, and a
// sequence is {channels, positions}.

#include <utility>
#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// A number for rows and one for columns.
struct Size2d {
  /// The same for both.
  Size2d(unsigned both) : rows(both), columns(both) {}
  /// One for each.
  Size2d(unsigned down, unsigned across) : rows(down), columns(across) {}

  unsigned rows, columns;
};

/// How a filter moves over an image. For a sequence, give each as one number.
struct ConvolutionOptions {
  Size2d stride = 1;
  /// How many zeros are added on each side.
  Size2d padding = 0;
  /// How far apart the filter's taps lie.
  Size2d dilation = 1;
  /// The channels and the features are cut into this many parts, which are convolved apart.
  unsigned groups = 1;
  /// For a transposed convolution: how much longer the result is made. It is below the stride.
  Size2d output_padding = 0;
};

// They have a namespace of their own, because GCC 12 would take {.stride = 2} for the vector of
// strides of DyNet's conv2d.
namespace nn {

/// The convolution of an image with a filter {rows,columns,channels / groups,features}.
Expression conv2d(const Expression& x, const Expression& filter,
                  const ConvolutionOptions& options = {});
/// The convolution of an image with a filter {rows,columns,channels / groups,features}, plus a bias
/// {features}.
Expression conv2d(const Expression& x, const Expression& filter, const Expression& bias,
                  const ConvolutionOptions& options);
/// The transpose of conv2d with the same filter {rows,columns,features / groups,channels}, which
/// spreads each pixel of x over a window of the result.
Expression conv_transpose2d(const Expression& x, const Expression& filter,
                            const ConvolutionOptions& options = {});
/// The convolution of a sequence with a filter {width,channels / groups,features}.
Expression conv1d(const Expression& x, const Expression& filter,
                  const ConvolutionOptions& options = {});
/// The transpose of conv1d with the same filter {width,features / groups,channels}.
Expression conv_transpose1d(const Expression& x, const Expression& filter,
                            const ConvolutionOptions& options = {});

}  // namespace nn

/// The mean under each window of an image, channel by channel. Zeros of the padding count.
Expression avg_pool2d(const Expression& x, Size2d window, Size2d stride, Size2d padding = 0);

/// Adds elements of that value before and after x along each axis, from axis 0 on.
Expression pad(const Expression& x, const std::vector<std::pair<unsigned, unsigned>>& widths,
               float value = 0.F);

}  // namespace dynet
