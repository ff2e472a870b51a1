// Readers of the formats that a release wrote and that the library no longer writes. They must
// never change. A checkpoint still has its first format, which checkpoint.cc lists.

#include "dynet_lite/train/released_formats.h"

#include <cstdint>

#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/train/trainer.h"

namespace dynet {
namespace {

using detail::Trainable;
using detail::WeightAverage;

size_t read_count(StateArchive& archive, size_t available) {
  uint32_t count = 0;
  archive(count);
  detail::require<std::runtime_error>(count <= available, "Trainer::populate: the saved state is ",
                                      "for ", count, " parameters, where the model has ",
                                      available);
  return count;
}

/// Reads moment `k` of the dense parameters, or of the tables.
void read_moment(StateArchive& archive, std::vector<Trainable> parameters, bool of_tables,
                 size_t k) {
  std::erase_if(parameters, [&](const Trainable& p) { return (p.table != nullptr) != of_tables; });
  parameters.resize(read_count(archive, parameters.size()));
  for (const Trainable& each : parameters)
    detail::transfer_tensor(archive, each.state->moments[k], *each.storage, detail::host_device());
}

void read_average(StateArchive& archive, WeightAverage& average, const ParameterCollection& model) {
  archive(average.kind, average.beta, average.period, average.phase, average.swap);
  const auto& parameters = model.get_storage().all_params;
  average.entries.resize(read_count(archive, parameters.size()));
  for (size_t i = 0; i < average.entries.size(); ++i) {
    WeightAverage::Entry& entry = average.entries[i];
    archive(entry.samples);
    detail::transfer_tensor(archive, entry.mean, *parameters[i], *parameters[i]->device);
    detail::transfer_tensor(archive, entry.saved, *parameters[i], *parameters[i]->device);
    archive(entry.saved_decay);
    // An exponential average started from 0, and was corrected for that only when it was used.
    if (entry.samples > 0 && entry.mean.v != nullptr)
      TensorTools::scale(entry.mean, 1 / average.weight_of(entry.samples), 0);
  }
}

}  // namespace

void Trainer::read_state_version_1(StateArchive& archive) {
  const Settings own = settings();
  archive(learning_rate, clip_threshold);
  for (double* count : {&clips, &updates, &clips_since_status, &updates_since_status}) {
    float narrow = 0;
    archive(narrow);
    *count = narrow;
  }
  for (real* number : own.numbers) archive(*number);
  for (unsigned* counter : own.counters) archive(*counter);
  archive(clipping_enabled, sparse_updates_enabled);

  Trainables parameters;
  list_parameters(parameters, /*with_frozen=*/true);
  const Moments kept = moments();
  for (size_t k = 0; k < kept.size(); ++k) {
    if (kept[k].parameters != nullptr) read_moment(archive, parameters, /*of_tables=*/false, k);
    if (kept[k].tables != nullptr) read_moment(archive, parameters, /*of_tables=*/true, k);
  }
  read_average(archive, average_, *model);

  // Every parameter had the trainer's count of steps. One whose slowest moment, which is Adam's
  // second, is still 0 throughout has taken none.
  for (detail::ParameterState& state : states_) {
    const Tensor& moment = state.moments[kept[1].parameters != nullptr ? 1 : 0];
    const detail::UpdateTarget whole{.gradient = moment.v, .row_size = moment.d.size()};
    const bool is_blank = moment.v != nullptr && moment.device->squared_gradient_norm(whole) == 0;
    if (!is_blank && updates >= 0 && updates <= 0x1p53)
      state.steps = static_cast<uint64_t>(updates);
  }
}

void detail::read_es_header_version_1(StateArchive& archive, std::string& strategy,
                                      uint64_t& weights, uint64_t& seed, uint64_t& generation) {
  char name[kEsNameLength + 1] = {};
  archive.array(name, sizeof name);
  name[kEsNameLength] = 0;
  strategy = name;
  archive(weights, seed, generation);
}

}  // namespace dynet
