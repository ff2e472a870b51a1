#pragma once

// What a GPU must know of OpenAI's ES to take its step in the strategy's place.

#include "dynet_lite/evolution/strategies/strategy.h"

namespace dynet::detail {

bool is_openai_es(const Strategy& strategy);

/// With raw fitness, this scale makes the estimate the gradient of the smoothed objective.
inline float gradient_scale(size_t members, float sigma) { return 1 / (members * sigma); }

}  // namespace dynet::detail
