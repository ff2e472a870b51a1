#include "dynet_lite/train/data_parallel.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "dynet_lite/train/rank_random.h"

namespace dynet::detail {
namespace {

/// Gives each parameter of an update the gradient of all ranks.
class GradientAllReduce final : public UpdateHook {
 public:
  GradientAllReduce(const ParameterCollection& model, std::shared_ptr<Communicator> communicator,
                    Reduction reduction)
      : model_(model), communicator_(std::move(communicator)), reduction_(reduction) {}

  bool sums(const ParameterStorageBase& parameter) const {
    return reduction_ == Reduction::kSum && model_.get_storage().holds(parameter);
  }

  void before_update(Trainer& trainer, Span<Trainable> trainables) override {
    trainer.swap_params_to_weights();  // One rank may have been testing its moving average.
    const auto describe = [&](Fingerprint& fingerprint) {
      trainer.describe(fingerprint, /*with_rule=*/steps_ == 0);
      fingerprint.add_layout(*trainer.model);
      for (const Trainable& each : trainables) fingerprint.add("an update of ", each.storage->name);
      if (communicator_->compares_weights_at(steps_))
        fingerprint.add_weights(*trainer.model, /*all=*/false);
    };
    const auto transfer = [&](unsigned rank, StateArchive& archive) {
      for (const Trainable& each : trainables) {
        transfer_flags(archive, *each.storage);
        if (each.table != nullptr) transfer_rows(archive, *each.table, rank);
      }
    };
    communicator_->all_gather("a trainer's update", transfer, describe);
    ++steps_;
    gradients_.clear();
    for (const Trainable& each : trainables) {
      each.storage->for_each_gradient_run([&](float* run, size_t count) {
        gradients_.push_back({each.storage->device, run, count});
      });
    }
    communicator_->all_reduce(gradients_, reduction_);
  }

 private:
  /// Merges what decides whether a parameter takes a step, so that all ranks decide alike.
  static void transfer_flags(StateArchive& archive, ParameterStorageBase& parameter) {
    GradientFault fault = parameter.gradient_fault;
    bool has_gradient = parameter.has_grad();
    bool read_as_constant = parameter.read_as_constant;
    bool read_as_variable = parameter.read_as_variable;
    archive(fault, has_gradient, read_as_constant, read_as_variable);
    parameter.gradient_fault = std::max(parameter.gradient_fault, fault);
    parameter.nonzero_grad |= has_gradient;
    if (read_as_constant) parameter.mark_read(false);
    if (read_as_variable) parameter.mark_read(true);
  }

  /// Merges the sets of rows that have a gradient.
  void transfer_rows(StateArchive& archive, LookupParameterStorage& table, unsigned rank) {
    bool whole = table.all_updated;
    rows_.clear();
    if (!archive.reads() && !whole)
      rows_.assign(table.non_zero_grads.begin(), table.non_zero_grads.end());
    archive(whole);
    archive.list(rows_, table.values.size());
    if (!archive.reads()) return;
    // Listed anew, so that all ranks have the rows in one order: the gradient's norm depends on it.
    if (rank == 0) table.non_zero_grads.clear();
    for (const unsigned row : rows_) table.non_zero_grads.insert(row);
    table.all_updated |= whole;
    table.nonzero_grad |= !rows_.empty();
  }

  ParameterCollection model_;
  std::shared_ptr<Communicator> communicator_;
  Reduction reduction_;
  uint64_t steps_ = 0;
  // Kept between updates for their memory.
  std::vector<unsigned> rows_;
  std::vector<DeviceArray> gradients_;
};

/// Those of all the trainers that have been distributed.
std::vector<std::weak_ptr<GradientAllReduce>>& all_reduce_hooks() {
  static std::vector<std::weak_ptr<GradientAllReduce>> hooks;
  return hooks;
}

}  // namespace

void make_data_parallel(Trainer& trainer, const std::shared_ptr<Communicator>& communicator,
                        Reduction reduction) {
  communicator->barrier("mpi::distribute", [&](Fingerprint& fingerprint) {
    fingerprint.add(reduction == Reduction::kSum ? "Gradients::kSum" : "Gradients::kMean");
    trainer.describe(fingerprint, /*with_rule=*/true);
    fingerprint.add_layout(*trainer.model);
    fingerprint.add_weights(*trainer.model, /*all=*/true);
  });
  const auto hook = std::make_shared<GradientAllReduce>(*trainer.model, communicator, reduction);
  std::erase_if(all_reduce_hooks(), [](const auto& other) { return other.expired(); });
  all_reduce_hooks().push_back(hook);
  trainer.update_hook = hook;
  use_rank_random();
}

bool will_sum_gradient(const Trainer* trainer, const ParameterStorageBase& parameter) {
  return std::ranges::any_of(all_reduce_hooks(), [&](const auto& weak) {
    const std::shared_ptr<GradientAllReduce> hook = weak.lock();
    return hook && (trainer == nullptr || trainer->update_hook == hook) && hook->sums(parameter);
  });
}

}  // namespace dynet::detail
