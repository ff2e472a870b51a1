#pragma once

#include <cstdint>
#include <functional>

namespace dynet {

/// For Trainer::rate_schedule: a factor of the learning rate, given the number of updates so far.
using Schedule = std::function<double(uint64_t)>;

/// Rises evenly from 1 / steps to 1 over that many updates. Then it follows `after` from its start,
/// or else stays at 1.
Schedule warm_up(uint64_t steps, Schedule after = {});
/// Falls from 1 to `floor` along half a cosine over that many updates, and stays there.
Schedule cosine_decay(uint64_t steps, double floor = 0);
/// Starts at 1, and is multiplied by `factor` after every `period` updates.
Schedule step_decay(uint64_t period, double factor = 0.1);

}  // namespace dynet
