#include "dynet/compat/trainer_in_turns.h"

#include <cstddef>
#include <cstring>
#include <utility>

#include "dynet_lite/devices/util/error.h"

namespace dynet::detail {
namespace {

Trainer& with_shared_weights(Trainer* trainer) {
  require(trainer != nullptr, "mp: the trainer is null");
  for (const auto& parameter : trainer->model->get_storage().all_params) {
    require(parameter->shared, "mp: ", parameter->name,
            " is not in shared memory; call initialize(argc, argv, true) before making it");
  }
  return *trainer;
}

}  // namespace

template <class Visit>
void TrainerInTurns::for_each_count(const Visit& visit) {
  visit(trainer_.learning_rate);
  visit(trainer_.clips);
  visit(trainer_.updates);
  visit(trainer_.clips_since_status);
  visit(trainer_.updates_since_status);
  for (unsigned* counter : trainer_.settings().counters) visit(*counter);
  for (Trainer::History& history : trainer_.histories_) visit(history);
  for (Trainer::History& history : trainer_.table_histories_) visit(history);
  visit(trainer_.average_.phase);
  for (WeightAverage::Entry& entry : trainer_.average_.entries) visit(entry.samples);
}

TrainerInTurns::TrainerInTurns(Trainer* trainer)
    : trainer_(with_shared_weights(trainer)), last_rate_(trainer_.learning_rate) {
  trainer_.allocate_state();
  trainer_.swap_params_to_weights();
  size_t bytes = 0;
  for_each_count([&](const auto& field) { bytes += sizeof field; });
  block_ = Buffer(host_device(), bytes, /*shared=*/true);
}

void* TrainerInTurns::place(size_t& offset, size_t bytes) const {
  require(offset + bytes <= block_.bytes(),
          "mp: the model has grown while workers train it; add all its parameters beforehand");
  return static_cast<std::byte*>(block_.data()) + std::exchange(offset, offset + bytes);
}

void TrainerInTurns::write_counts() {
  size_t offset = 0;
  for_each_count(
      [&](auto& field) { std::memcpy(place(offset, sizeof field), &field, sizeof field); });
  last_rate_ = trainer_.learning_rate;
}

void TrainerInTurns::read_counts() {
  const real own_rate = trainer_.learning_rate;
  size_t offset = 0;
  for_each_count(
      [&](auto& field) { std::memcpy(&field, place(offset, sizeof field), sizeof field); });
  // A rate that the learner has set in this process holds.
  if (own_rate != last_rate_) trainer_.learning_rate = own_rate;
}

void TrainerInTurns::hand_out() {
  trainer_.swap_params_to_weights();
  write_counts();
}

void TrainerInTurns::take_back() {
  const double updates = trainer_.updates;
  read_counts();
  if (trainer_.updates == updates) return;
  for (const auto& parameter : trainer_.model->get_storage().all_params) {
    if (parameter->updated) parameter->mark_weights_changed();
  }
}

void TrainerInTurns::update() {
  read_counts();
  trainer_.update();
  write_counts();
}

}  // namespace dynet::detail
