#pragma once

// Moments, standard deviations, and the normalisations that are built on them.

#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// The mean of x to the power `order`, which is 1 or more: over the elements of each example; over
/// the minibatch; over those axes, with `batch` and `count` as in mean_dim.
Expression moment_elems(const Expression& x, unsigned order);
Expression moment_batches(const Expression& x, unsigned order);
Expression moment_dim(const Expression& x, const std::vector<unsigned>& axes, unsigned order,
                      bool batch = false, unsigned count = 0);

/// Likewise, the root of the mean squared distance from the mean. Its gradient at 0 is 0. With a
/// `count`, it is that of the data without their padding, which must be zeros.
Expression std_elems(const Expression& x);
Expression std_batches(const Expression& x);
Expression std_dim(const Expression& x, const std::vector<unsigned>& axes, bool batch = false,
                   unsigned count = 0);

/// gain * (x - mean) / (std + 1e-8) + bias, with the mean and std of each example.
Expression layer_norm(const Expression& x, const Expression& gain, const Expression& bias);
/// gain * w / l2_norm(w), for a scalar gain.
Expression weight_norm(const Expression& w, const Expression& gain);

}  // namespace dynet
