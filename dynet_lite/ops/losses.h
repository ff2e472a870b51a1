#pragma once

// Losses that are not built on softmax.

#include "dynet_lite/graph/indices.h"

namespace dynet {

/// The sum of max(0, margin - x[label] + x[i]) over every other i of a vector x, as {1}. Give one
/// label, or one for each example.
Expression hinge(const Expression& x, const detail::Indices& labels, float margin = 1.F);
/// The hinge loss of each column of x {m,n}, as {n}; with axis 1, of each row. A list has a label
/// for each of them. Give one list for all examples, or a vector of lists with one for each.
Expression hinge_dim(const Expression& x, const detail::Indices& labels, unsigned axis = 0,
                     float margin = 1.F);

/// The sum, as {1}, over the differences d = x - y, of d * d / 2 up to the cutoff and of its
/// tangent beyond. x and y have one shape.
Expression huber_distance(const Expression& x, const Expression& y, float cutoff = 1.345F);
/// The binary cross-entropy -sum(y * log(x) + (1 - y) * log(1 - x)) as {1}, for probabilities x and
/// targets y of one shape. No logarithm is below that of the least normal float.
Expression binary_log_loss(const Expression& x, const Expression& y);
/// max(0, margin - x + y) for each element. x and y have one shape.
Expression pairwise_rank_loss(const Expression& x, const Expression& y, real margin = 1.F);
/// -log P(count) under a Poisson distribution with the mean exp(x), for a scalar x. Give one count,
/// or one for each example.
Expression poisson_loss(const Expression& x, const detail::Indices& count);

}  // namespace dynet
