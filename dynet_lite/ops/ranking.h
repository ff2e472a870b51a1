#pragma once

// The largest and the smallest. Along an axis ties go to the first, and NaN beats every number.

#include <initializer_list>
#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// Along an axis, which is dropped.
Expression max_dim(const Expression& x, unsigned axis = 0);
Expression min_dim(const Expression& x, unsigned axis = 0);
/// Across expressions, for each element.
Expression max(const std::initializer_list<Expression>& xs);
Expression max(const std::vector<Expression>& xs);
/// The k largest along an axis, in the order in which they stand.
Expression kmax_pooling(const Expression& x, unsigned k, unsigned axis = 1);
/// 1 at the largest element of each column, and 0 elsewhere. A column with a NaN is all NaN.
Expression argmax(const Expression& x, GradientMode gradient_mode);

}  // namespace dynet
