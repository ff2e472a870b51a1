#include "dynet_lite/evolution/clip_up.h"

#include <cmath>
#include <numeric>

#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet {

ClipUpTrainer::ClipUpTrainer(ParameterCollection& collection, real speed_limit, real mom)
    : Trainer(collection, speed_limit / 2), max_speed(speed_limit), momentum(mom) {
  check_ranges();
}

void ClipUpTrainer::check_ranges() const {
  detail::require(max_speed > 0, "ClipUpTrainer: max_speed is ", max_speed,
                  "; use a number above 0");
  detail::require(std::isfinite(learning_rate) && learning_rate >= 0,
                  "ClipUpTrainer: learning_rate is ", learning_rate,
                  "; use a finite number, 0 or more");
  detail::require(momentum >= 0 && momentum <= 1, "ClipUpTrainer: momentum is ", momentum,
                  "; use 0 to 1");
}

const Tensor& ClipUpTrainer::velocity_of(const Participant& participant) const {
  return participant.table != nullptr ? table_velocities_[participant.index].all_h
                                      : velocities_[participant.index].h;
}

double ClipUpTrainer::length_of_targets(const std::vector<Participant>& participants) {
  squares_.resize(targets_.size());
  for_each_device(participants, [&](Device& device, size_t first, size_t count) {
    device.squared_gradient_norms({&targets_[first], count}, &squares_[first]);
  });
  return std::sqrt(std::accumulate(squares_.begin(), squares_.end(), 0.0));
}

double ClipUpTrainer::length_of_gradient(const std::vector<Participant>& participants) {
  targets_.clear();
  for (const Participant& participant : participants)
    targets_.push_back(participant.storage->touched_part());
  const double length = length_of_targets(participants);
  if (length >= 0x1p-50 && length <= 0x1p50) return length;
  for (const Participant& participant : participants)
    participant.storage->scale_gradient(length < 1 ? 0x1p80F : 0x1p-80F);
  return length_of_targets(participants);
}

void ClipUpTrainer::update_all(real /*gscale*/, const std::vector<Participant>& participants) {
  const double slope = length_of_gradient(participants);
  const float push = slope > 0 ? -learning_rate / slope : 0;

  targets_.clear();
  for (const Participant& participant : participants) {
    const Tensor& velocity = velocity_of(participant);
    detail::mix(velocity, momentum, participant.storage->whole_gradient(), push);
    targets_.push_back({.gradient = velocity.v, .row_size = velocity.d.size()});
  }

  const double speed = length_of_targets(participants);
  for (const Participant& participant : participants) {
    ParameterStorageBase& storage = *participant.storage;
    Tensor velocity = velocity_of(participant);
    if (speed > max_speed) TensorTools::scale(velocity, max_speed / speed, 0);
    storage.apply_pending_decay();
    Tensor weights = storage.whole_values();
    TensorTools::accumulate(weights, velocity);
    storage.clear();
    storage.decay(storage.decay_factor());
  }
}

}  // namespace dynet
