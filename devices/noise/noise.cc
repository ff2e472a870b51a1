#include "dynet_lite/devices/noise/noise.h"

#include <cmath>

#include "dynet_lite/devices/util/error.h"

namespace dynet::detail {

Distribution Distribution::uniform(float left, float right) {
  return {Kind::kUniform, left, right - left, std::nextafter(right, left)};
}

void Distribution::validate() const {
  if (kind == Kind::kBernoulli) {
    check(location >= 0 && location <= 1, "the probability ", location,
          " is out of range; use 0 to 1");
  }
  check(std::isfinite(location) && std::isfinite(scale), "the location ", location,
        " and the scale ", scale, " must both be finite");
  if (kind == Kind::kBernoulli || scale >= 0) return;
  if (kind == Kind::kUniform) {
    refuse("the left bound ", location, " is above the right bound ", location + scale,
           "; swap them");
  }
  refuse(kind == Kind::kGumbel ? "beta " : "stddev ", scale, " is negative; use 0 or more");
}

}  // namespace dynet::detail
