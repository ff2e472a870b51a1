#pragma once

#include <cstdint>

#include "dynet_lite/evolution/column_sampler.h"

namespace dynet {

struct Expression;

/// Keeps, in each example of x, the rows in the sampler's set for that step and example, and zeroes
/// the rest. Those kept are scaled by the rows over the size of the set.
Expression feature_dropout(const Expression& x, ColumnSampler& sampler, uint64_t step);

}  // namespace dynet
