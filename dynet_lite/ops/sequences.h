#pragma once

// Ops on a sequence that is a matrix with one column for each position.

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// Slides filters {rows, width, features} along x {rows, n}, giving {features, n - width + 1}.
Expression filter1d_narrow(const Expression& x, const Expression& filters);
/// The sum of every `width` consecutive columns of x {rows, n}, giving {rows, n - width + 1}.
Expression kmh_ngram(const Expression& x, unsigned width);
/// The sum of each group of `count` rows of x {rows, n}, giving {rows / count, n}.
Expression fold_rows(const Expression& x, unsigned count = 2);

}  // namespace dynet
