#pragma once

#include "dynet_lite/devices/math/scalar.h"
#include "dynet_lite/devices/primitives.h"

namespace dynet::detail {

/// Whether position i of a line ranks before position j. NaN comes first, so that a maximum does
/// not hide it.
DYNET_FORMULA bool precedes(const Ranking& ranking, const float* line, uint32_t i, uint32_t j) {
  const float a = line[i * ranking.inner];
  const float b = line[j * ranking.inner];
  if (math::is_nan(a) || math::is_nan(b)) return math::is_nan(a) && (!math::is_nan(b) || i < j);
  return a == b ? i < j : (a < b) == ranking.smallest;
}

}  // namespace dynet::detail
