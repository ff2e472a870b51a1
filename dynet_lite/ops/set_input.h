#pragma once

// New data for a graph that is already built, with no pointer to keep alive.

#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// Gives an `input` that was passed by value as many new values. Its graph forgets all that it has
/// computed.
void set_input(const Expression& x, const std::vector<float>& values);
/// Gives an `index_input`, a `lookup` or a `pick` whose indices were passed by value as many new
/// ones. Its graph forgets all that it has computed.
void set_indices(const Expression& x, const std::vector<unsigned>& indices);

}  // namespace dynet
