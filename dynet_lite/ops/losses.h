#pragma once

// Losses that are not built on softmax. What is passed by pointer is read at each forward.

#include <initializer_list>
#include <vector>

#include "dynet_lite/devices/util/pointer.h"
#include "dynet_lite/graph/expression.h"

namespace dynet {

/// The sum of max(0, margin - x[label] + x[i]) over every other i of a vector, with one label or
/// one for each example.
Expression hinge(const Expression& x, unsigned label, float margin = 1.F);
Expression hinge(const Expression& x, detail::Pointer<const unsigned> label, float margin = 1.F);
Expression hinge(const Expression& x, const std::vector<unsigned>& labels, float margin = 1.F);
Expression hinge(const Expression& x, detail::Pointer<const std::vector<unsigned>> labels,
                 float margin = 1.F);

/// That loss for each column of a matrix, or with axis 1 for each row. A list has a label for each
/// of them; give one list for all examples, or one for each.
Expression hinge_dim(const Expression& x, std::initializer_list<unsigned> labels, unsigned axis = 0,
                     float margin = 1.F);
Expression hinge_dim(const Expression& x, const std::vector<unsigned>& labels, unsigned axis = 0,
                     float margin = 1.F);
Expression hinge_dim(const Expression& x, detail::Pointer<const std::vector<unsigned>> labels,
                     unsigned axis = 0, float margin = 1.F);
Expression hinge_dim(const Expression& x, const std::vector<std::vector<unsigned>>& labels,
                     unsigned axis = 0, float margin = 1.F);
Expression hinge_dim(const Expression& x,
                     detail::Pointer<const std::vector<std::vector<unsigned>>> labels,
                     unsigned axis = 0, float margin = 1.F);

/// The sum, over the differences d, of d * d / 2 up to the cutoff and of its tangent beyond.
Expression huber_distance(const Expression& x, const Expression& y, float cutoff = 1.345F);
/// -sum(y * log(x) + (1 - y) * log(1 - x)). No logarithm is below that of the least normal float.
Expression binary_log_loss(const Expression& x, const Expression& y);
/// max(0, margin - x + y), for each element.
Expression pairwise_rank_loss(const Expression& x, const Expression& y, real margin = 1.F);
/// -log P(count) under a Poisson distribution with the mean exp(x), for a scalar x.
Expression poisson_loss(const Expression& x, unsigned count);
Expression poisson_loss(const Expression& x, detail::Pointer<const unsigned> count);

}  // namespace dynet
