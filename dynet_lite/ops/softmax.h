#pragma once

// All of these are safe from overflow, and take -inf as a mask.

#include <initializer_list>
#include <vector>

#include "dynet_lite/graph/indices.h"

namespace dynet {

/// exp(x), normalised to sum to 1 along an axis. The shape stays.
Expression softmax(const Expression& x, unsigned axis = 0);
/// The logarithm of the softmax of each column. The shape stays.
Expression log_softmax(const Expression& x);
/// The logarithm of the softmax of each column among the listed rows. The other rows get -inf.
Expression log_softmax(const Expression& x, const detail::Indices& rows);

/// log(sum(exp(x))) along an axis, which is dropped.
Expression logsumexp_dim(const Expression& x, unsigned axis);
/// For each element, log(sum(exp(x))) over the listed expressions, which have one shape.
Expression logsumexp(const std::initializer_list<Expression>& xs);
/// For each element, log(sum(exp(x))) over a vector of expressions, which have one shape.
Expression logsumexp(const std::vector<Expression>& xs);

/// The cross-entropy -log_softmax(x)[label] of a vector of logits, as {1}. Give one label, or one
/// for each example.
Expression pickneglogsoftmax(const Expression& x, const detail::Indices& labels);

/// For each column, the nearest probability distribution. Low scores get exactly 0.
Expression sparsemax(const Expression& x);
/// The loss {1} of a vector x whose gradient is sparsemax(x) minus the uniform distribution on the
/// listed labels. A label that is listed twice counts once.
Expression sparsemax_loss(const Expression& x, const detail::Indices& labels);
/// The softmax of each column, with what exceeds `bounds`, which has the shape of x, shared out
/// among the other elements. It is NaN if the bounds leave no room for a distribution.
Expression constrained_softmax(const Expression& x, const Expression& bounds);

}  // namespace dynet
