#include "dynet_lite/train/evolution/clip_up.h"

#include <cmath>

#include "dynet_lite/devices/error.h"
#include "dynet_lite/train/evolution/vector_ops.h"

namespace dynet {

float* ClipUpTrainer::velocity_of(const Participant& participant) const {
  return participant.table != nullptr ? table_velocities_[participant.index].all_h.v
                                      : velocities_[participant.index].h.v;
}

void ClipUpTrainer::update_all(real /*gscale*/, const std::vector<Participant>& participants) {
  detail::require(max_speed > 0 && std::isfinite(learning_rate), "ClipUpTrainer: max_speed is ",
                  max_speed, " and learning_rate ", learning_rate, "; use finite numbers above 0");
  double gradient_square = 0;
  for (const Participant& participant : participants) {
    const ParameterStorageBase& storage = *participant.storage;
    gradient_square += storage.device->squared_gradient_norm(storage.touched_part());
  }
  const float push = gradient_square > 0 ? -learning_rate / std::sqrt(gradient_square) : 0;

  double speed_square = 0;
  for (const Participant& participant : participants) {
    const size_t size = participant.storage->size();
    float* velocity = velocity_of(participant);
    detail::scale_vector(velocity, size, momentum);
    detail::add_scaled(velocity, participant.storage->whole_gradient().v, size, push);
    speed_square += detail::dot(velocity, velocity, size);
  }

  const double speed = std::sqrt(speed_square);
  for (const Participant& participant : participants) {
    ParameterStorageBase& storage = *participant.storage;
    float* velocity = velocity_of(participant);
    if (speed > max_speed) detail::scale_vector(velocity, storage.size(), max_speed / speed);
    storage.apply_pending_decay();
    detail::add_scaled(storage.whole_values().v, velocity, storage.size(), 1);
    storage.clear();
    storage.decay(storage.decay_factor());
  }
}

}  // namespace dynet
