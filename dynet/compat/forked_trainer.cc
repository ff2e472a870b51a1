#include "dynet/compat/forked_trainer.h"

#include <string_view>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/train/memory_archive.h"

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

ForkedTrainer::ForkedTrainer(Trainer* trainer)
    : trainer_(with_shared_weights(trainer)), archive_(std::make_unique<MemoryArchive>()) {
  trainer_.allocate_state();
  send_to_workers();
}

ForkedTrainer::~ForkedTrainer() = default;

void ForkedTrainer::write_counters() {
  const std::string_view bytes =
      archive_->pack([&](StateArchive& archive) { trainer_.transfer_counters(archive); });
  if (block_.data() == nullptr) block_ = Buffer(host_device(), bytes.size(), /*shared=*/true);
  require(bytes.size() == block_.bytes(),
          "mp: the model has grown while workers train it; add all its parameters beforehand");
  bytes.copy(static_cast<char*>(block_.data()), bytes.size());
  last_rate_ = trainer_.learning_rate;
}

void ForkedTrainer::read_counters() {
  const real own_rate = trainer_.learning_rate;
  archive_->unpack({static_cast<const char*>(block_.data()), block_.bytes()},
                   [&](StateArchive& archive) { trainer_.transfer_counters(archive); });
  // A rate that the learner has set in this process holds.
  if (own_rate != last_rate_) trainer_.learning_rate = own_rate;
}

void ForkedTrainer::send_to_workers() {
  trainer_.swap_params_to_weights();
  write_counters();
}

void ForkedTrainer::receive_from_workers() {
  const double updates = trainer_.updates;
  read_counters();
  if (trainer_.updates == updates) return;
  for (const auto& parameter : trainer_.model->get_storage().all_params) {
    if (parameter->updated) parameter->mark_weights_changed();
  }
}

void ForkedTrainer::update() {
  read_counters();
  trainer_.update();
  write_counters();
}

}  // namespace dynet::detail
