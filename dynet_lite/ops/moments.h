#pragma once

// Moments, standard deviations, and the normalisations that are built on them.

#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// The mean of x to the power `order`, which is 1 or more, over the elements of each example: {1}.
Expression moment_elems(const Expression& x, unsigned order);
/// The mean of x to the power `order`, which is 1 or more, over the minibatch.
Expression moment_batches(const Expression& x, unsigned order);
/// The mean of x to the power `order` over those axes, which are dropped, and over the minibatch
/// too if `batch`. If `count` is not 0, the sum is divided by that.
Expression moment_dim(const Expression& x, const std::vector<unsigned>& axes, unsigned order,
                      bool batch = false, unsigned count = 0);

/// The standard deviation of the elements of each example, as {1}, without Bessel's correction.
/// Where it is 0, so is its gradient.
Expression std_elems(const Expression& x);
/// The standard deviation of each element over the minibatch, without Bessel's correction.
Expression std_batches(const Expression& x);
/// The standard deviation over those axes, which are dropped, and over the minibatch too if
/// `batch`. If `count` is not 0, only that many terms are data, and the rest are zeros that pad
/// them.
Expression std_dim(const Expression& x, const std::vector<unsigned>& axes, bool batch = false,
                   unsigned count = 0);

/// gain * (x - mean) / (std + 1e-8) + bias, with the mean and the standard deviation of all the
/// elements of each example. The gain and the bias broadcast to the shape of x.
Expression layer_norm(const Expression& x, const Expression& gain, const Expression& bias);
/// gain * w / l2_norm(w) in the shape of w, for a scalar gain.
Expression weight_norm(const Expression& w, const Expression& gain);

}  // namespace dynet
