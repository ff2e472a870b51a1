#pragma once

// All of these are safe from overflow, and take -inf as a mask.

#include <initializer_list>
#include <vector>

#include "dynet_lite/devices/util/pointer.h"
#include "dynet_lite/graph/expression.h"

namespace dynet {

/// exp(x), normalised to sum to 1 along an axis.
Expression softmax(const Expression& x, unsigned axis = 0);
/// The logarithm of that, along axis 0.
Expression log_softmax(const Expression& x);
/// Likewise among the listed rows; the others get -inf.
Expression log_softmax(const Expression& x, const std::vector<unsigned>& rows);
/// log(sum(exp(x))) along an axis, which is dropped.
Expression logsumexp_dim(const Expression& x, unsigned axis);
/// Likewise across expressions of one shape, for each element.
Expression logsumexp(const std::initializer_list<Expression>& xs);
Expression logsumexp(const std::vector<Expression>& xs);

/// The cross-entropy -log_softmax(x)[label] of a vector, with one label or one for each example.
Expression pickneglogsoftmax(const Expression& x, unsigned label);
Expression pickneglogsoftmax(const Expression& x, detail::Pointer<const unsigned> label);
Expression pickneglogsoftmax(const Expression& x, const std::vector<unsigned>& labels);
Expression pickneglogsoftmax(const Expression& x,
                             detail::Pointer<const std::vector<unsigned>> labels);

/// For each column, the nearest probability distribution. Low scores get exactly 0.
Expression sparsemax(const Expression& x);
/// The loss of a vector whose gradient is sparsemax(x) minus the uniform distribution on `labels`.
/// A label that is listed twice counts once.
Expression sparsemax_loss(const Expression& x, const std::vector<unsigned>& labels);
Expression sparsemax_loss(const Expression& x, detail::Pointer<const std::vector<unsigned>> labels);
/// The softmax of each column, with what exceeds `bounds` shared out among the other elements. It
/// is NaN if the bounds leave no room for a distribution.
Expression constrained_softmax(const Expression& x, const Expression& bounds);

}  // namespace dynet
