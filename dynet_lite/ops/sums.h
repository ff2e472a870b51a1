#pragma once

#include <initializer_list>
#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// The sum and the mean of expressions of one shape.
Expression sum(const std::initializer_list<Expression>& xs);
Expression sum(const std::vector<Expression>& xs);
Expression average(const std::initializer_list<Expression>& xs);
Expression average(const std::vector<Expression>& xs);

/// Over the elements of each example.
Expression sum_elems(const Expression& x);
Expression mean_elems(const Expression& x);
/// Over the minibatch.
Expression sum_batches(const Expression& x);
Expression mean_batches(const Expression& x);
/// Over those axes, which are dropped, and over the minibatch too if `batch`.
Expression sum_dim(const Expression& x, const std::vector<unsigned>& axes, bool batch = false);
/// Likewise, divided by the number of terms, or by `count` if that is not 0.
Expression mean_dim(const Expression& x, const std::vector<unsigned>& axes, bool batch = false,
                    unsigned count = 0);
/// Over axis 0, and over axis 1.
Expression sum_rows(const Expression& x);
Expression sum_cols(const Expression& x);
Expression average_cols(const Expression& x);

/// The running sum along an axis.
Expression cumsum(const Expression& x, unsigned axis);

/// sum(x * y) and sum(x * x). These and the rest give one number for each example.
Expression dot_product(const Expression& x, const Expression& y);
Expression squared_norm(const Expression& x);
/// The root of squared_norm. Its gradient at 0 is 0.
Expression l2_norm(const Expression& x);
/// sum((x - y)^2) and sum(|x - y|).
Expression squared_distance(const Expression& x, const Expression& y);
Expression l1_distance(const Expression& x, const Expression& y);

}  // namespace dynet
