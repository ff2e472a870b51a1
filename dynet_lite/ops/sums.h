#pragma once

#include <initializer_list>
#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// The sum of the listed expressions, which have one shape.
Expression sum(const std::initializer_list<Expression>& xs);
/// The sum of a vector of expressions, which have one shape.
Expression sum(const std::vector<Expression>& xs);
/// The mean of the listed expressions, which have one shape.
Expression average(const std::initializer_list<Expression>& xs);
/// The mean of a vector of expressions, which have one shape.
Expression average(const std::vector<Expression>& xs);

/// The sum of the elements of each example, as {1}.
Expression sum_elems(const Expression& x);
/// The mean of the elements of each example, as {1}.
Expression mean_elems(const Expression& x);
/// The sum over the minibatch, in the shape of one example.
Expression sum_batches(const Expression& x);
/// The mean over the minibatch, in the shape of one example.
Expression mean_batches(const Expression& x);
/// The sum over those axes, which are dropped, and over the minibatch too if `batch`.
Expression sum_dim(const Expression& x, const std::vector<unsigned>& axes, bool batch = false);
/// The mean over those axes, which are dropped, and over the minibatch too if `batch`. If `count`
/// is not 0, the sum is divided by that.
Expression mean_dim(const Expression& x, const std::vector<unsigned>& axes, bool batch = false,
                    unsigned count = 0);
/// The sum of the rows of x {m,n}, as {n}.
Expression sum_rows(const Expression& x);
/// The sum of the columns of x {m,n}, as {m}.
Expression sum_cols(const Expression& x);
/// The mean of the columns of x {m,n}, as {m}.
Expression average_cols(const Expression& x);
/// The running sum along an axis. The shape stays.
Expression cumsum(const Expression& x, unsigned axis);

/// The sum of x * y over the elements of each example, as {1}. x and y have one shape.
Expression dot_product(const Expression& x, const Expression& y);
/// The sum of the squares of the elements of each example, as {1}.
Expression squared_norm(const Expression& x);
/// The Euclidean norm of each example, as {1}. Its gradient at 0 is 0.
Expression l2_norm(const Expression& x);
/// The sum of (x - y)^2 over the elements of each example, as {1}. x and y have one shape.
Expression squared_distance(const Expression& x, const Expression& y);
/// The sum of |x - y| over the elements of each example, as {1}. x and y have one shape.
Expression l1_distance(const Expression& x, const Expression& y);

}  // namespace dynet
