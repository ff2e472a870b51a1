#pragma once

// Reductions that keep their axes, with extent 1, so that the result broadcasts against the
// argument; and the normalisations that are made of them.

#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// The sum over those axes, and over the minibatch if `batch`. The axes are kept, with extent 1.
Expression sum_keepdim(const Expression& x, const std::vector<unsigned>& axes, bool batch = false);
/// The mean over those axes, and over the minibatch if `batch`. The axes are kept, with extent 1.
Expression mean_keepdim(const Expression& x, const std::vector<unsigned>& axes, bool batch = false);
/// The variance, without Bessel's correction, over those axes and over the minibatch if `batch`.
/// The axes are kept, with extent 1.
Expression var_keepdim(const Expression& x, const std::vector<unsigned>& axes, bool batch = false);
/// The largest element along an axis, which is kept, with extent 1.
Expression max_keepdim(const Expression& x, unsigned axis = 0);
/// The smallest element along an axis, which is kept, with extent 1.
Expression min_keepdim(const Expression& x, unsigned axis = 0);
/// log(sum(exp(x))) along an axis, which is kept, with extent 1.
Expression logsumexp_keepdim(const Expression& x, unsigned axis = 0);

/// Normalises x along an axis to mean 0 and variance 1, then scales it by `gain` and adds `bias`.
/// Those are vectors as long as the axis. `epsilon` is added to the variance.
Expression layer_norm(const Expression& x, const Expression& gain, const Expression& bias,
                      unsigned axis, float epsilon = 1e-5F);
/// Divides x by its root mean square along an axis, then scales it by `gain`, a vector as long as
/// the axis. `epsilon` is added to the mean square.
Expression rms_norm(const Expression& x, const Expression& gain, unsigned axis = 0,
                    float epsilon = 0x1p-23F);
/// Normalises each channel to mean 0 and variance 1 over all other axes and the minibatch, then
/// scales it by `gain` and adds `bias`. The channels lie along `axis`. It keeps no statistics.
Expression batch_norm(const Expression& x, const Expression& gain, const Expression& bias,
                      unsigned axis = 0, float epsilon = 1e-5F);

}  // namespace dynet
