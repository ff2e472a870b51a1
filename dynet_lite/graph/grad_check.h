#pragma once

#include "dynet_lite/graph/graph.h"
#include "dynet_lite/params/collection.h"

namespace dynet {

/// Whether the gradient of a scalar loss, summed over its minibatch, agrees with finite differences
/// for every weight of `model` that is trained; of a table, for the rows that were used. Random
/// nodes keep what they have drawn and the weights end as they began. The model is left with the
/// gradient of this loss alone. On standard error, verbosity 1 prints each disagreement and the
/// verdict, and 2 every comparison.
bool check_grad(ParameterCollection& model, const Expression& loss, int verbosity = 1);

}  // namespace dynet
