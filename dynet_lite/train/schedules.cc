#include "dynet_lite/train/schedules.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "dynet_lite/devices/util/error.h"

namespace dynet {

Schedule warm_up(uint64_t steps, Schedule after) {
  return [steps, after = std::move(after)](uint64_t done) {
    if (done < steps) return static_cast<double>(done + 1) / static_cast<double>(steps);
    return after ? after(done - steps) : 1;
  };
}

Schedule cosine_decay(uint64_t steps, double floor) {
  detail::require(steps > 0, "cosine_decay: steps is 0; give 1 or more");
  detail::require(floor >= 0 && floor <= 1, "cosine_decay: the floor is ", floor, "; give 0 to 1");
  return [=](uint64_t done) {
    const double share = static_cast<double>(std::min(done, steps)) / static_cast<double>(steps);
    return floor + (1 - floor) * (1 + std::cos(std::numbers::pi * share)) / 2;
  };
}

Schedule step_decay(uint64_t period, double factor) {
  detail::require(period > 0, "step_decay: the period is 0; give 1 or more");
  detail::require(factor >= 0 && factor <= 1, "step_decay: the factor is ", factor,
                  "; give 0 to 1");
  return [=](uint64_t done) {
    const uint64_t periods = done / period;
    return std::pow(factor, periods);
  };
}

}  // namespace dynet
