#pragma once

// Ops on pictures of {rows, columns, channels}. A stride or a window is {rows, columns}. If
// `is_valid` the window stays inside the picture; otherwise the picture is padded as evenly as can
// be, and the result has ceil(extent / stride) along each axis.

#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// The cross-correlation with a filter {rows, columns, channels, features}, plus a bias {features}.
Expression conv2d(const Expression& x, const Expression& filter,
                  const std::vector<unsigned>& stride, bool is_valid = true);
Expression conv2d(const Expression& x, const Expression& filter, const Expression& bias,
                  const std::vector<unsigned>& stride, bool is_valid = true);

/// The largest value under each window, channel by channel.
Expression maxpooling2d(const Expression& x, const std::vector<unsigned>& window,
                        const std::vector<unsigned>& stride, bool is_valid = true);

}  // namespace dynet
