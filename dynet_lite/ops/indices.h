#pragma once

// Index expressions. Any op that takes an index or a label also takes one of these, so a choice
// that is made in the graph needs no trip through the program. They have no gradient.

#include <optional>
#include <vector>

#include "dynet_lite/ops/random.h"

namespace dynet {

/// An index expression of the program's own indices. A number gives the shape {1}, a vector gives a
/// minibatch of those, and a vector of vectors gives a list {k} for each example.
Expression index_input(ComputationGraph& g, const detail::Indices& indices);
/// The position of the largest element of each column, as an index expression: {1} for a vector,
/// and {n} for x {m,n}. Ties go to the first. Computing it throws if a column holds NaN.
Expression argmax_index(const Expression& x);
/// A draw from the softmax of each column, as an index expression: {1} for a vector, and {n} for
/// logits {m,n}. Computing it throws if a column holds NaN or +inf, or is all -inf.
Expression random_categorical_index(const Expression& logits,
                                    const std::optional<NoiseSeed>& seed = {});

/// An index expression as floats of the same shape.
Expression to_float(const Expression& indices, Device* device = default_device);
/// A copy of the value of an index expression, which is computed if it has none yet.
std::vector<unsigned> as_indices(const Expression& indices);

}  // namespace dynet
