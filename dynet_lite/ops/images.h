#pragma once

// Ops on images of {rows, columns, channels}.

#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// The convolution (a cross-correlation, as in PyTorch) of an image x {rows,columns,channels} with
/// a filter {rows,columns,channels,features}. The stride is {rows,columns}. If `is_valid` the
/// filter stays inside the image; otherwise the image is padded with zeros as evenly as can be, and
/// the result has ceil(extent / stride) along each of the first two axes.
Expression conv2d(const Expression& x, const Expression& filter,
                  const std::vector<unsigned>& stride, bool is_valid = true);
/// The convolution of an image x {rows,columns,channels} with a filter
/// {rows,columns,channels,features}, plus a bias {features}. `is_valid` means no padding.
Expression conv2d(const Expression& x, const Expression& filter, const Expression& bias,
                  const std::vector<unsigned>& stride, bool is_valid = true);
/// The largest value under each window of an image x {rows,columns,channels}, channel by channel.
/// The window and the stride are {rows,columns}. `is_valid` means no padding.
Expression maxpooling2d(const Expression& x, const std::vector<unsigned>& window,
                        const std::vector<unsigned>& stride, bool is_valid = true);

}  // namespace dynet
