#pragma once

#include <initializer_list>
#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// The matrix product. A vector is a matrix of one column.
Expression operator*(const Expression& a, const Expression& b);

/// {b, W1, x1, W2, x2, ...} gives b + W1 * x1 + W2 * x2 + ...; a vector b is added to each column.
/// A result of one column is a vector.
Expression affine_transform(const std::initializer_list<Expression>& xs);
Expression affine_transform(const std::vector<Expression>& xs);

}  // namespace dynet
