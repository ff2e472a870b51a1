#pragma once

// The largest and the smallest. Along an axis ties go to the first, and NaN beats every number.

#include <initializer_list>
#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// The largest element along an axis, which is dropped.
Expression max_dim(const Expression& x, unsigned axis = 0);
/// The smallest element along an axis, which is dropped.
Expression min_dim(const Expression& x, unsigned axis = 0);
/// For each element, the largest among the listed expressions, which broadcast.
Expression max(const std::initializer_list<Expression>& xs);
/// For each element, the largest among a vector of expressions, which broadcast.
Expression max(const std::vector<Expression>& xs);
/// The k largest along an axis, in the order in which they stand. The axis gets the extent k.
Expression kmax_pooling(const Expression& x, unsigned k, unsigned axis = 1);
/// 1 at the largest element of each column of x, and 0 elsewhere. A column with a NaN is all NaN.
/// For the position itself, see `argmax_index`.
Expression argmax(const Expression& x, GradientMode gradient_mode);

}  // namespace dynet
