#pragma once

#include <initializer_list>
#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// The matrix product of a {m,k} and b {k,n}, which is {m,n}. A vector b gives a vector.
Expression operator*(const Expression& a, const Expression& b);

/// {b, W1, x1, W2, x2, ...} gives b + W1 * x1 + W2 * x2 + ..., where each W is {m,k} and its x is
/// {k} or {k,n}. A vector b {m} is added to each column. A result of one column is a vector.
Expression affine_transform(const std::initializer_list<Expression>& xs);
/// b + W1 * x1 + W2 * x2 + ..., for a vector that holds b, W1, x1, W2, x2 and so on.
Expression affine_transform(const std::vector<Expression>& xs);

}  // namespace dynet
