#pragma once

#include "dynet_lite/graph/expression.h"
#include "dynet_lite/graph/indices.h"

namespace dynet {

/// -log softmax(logits)[label] for each column of {classes,columns}, as {columns}. Give a list of
/// labels for each example, one list for all, or all the lists joined into one.
Expression cross_entropy(const Expression& logits, const detail::Indices& labels);
/// The cross-entropy of logistic(logits) against targets from 0 to 1, for each element. Both have
/// one shape.
Expression binary_cross_entropy_with_logits(const Expression& logits, const Expression& targets);

}  // namespace dynet
