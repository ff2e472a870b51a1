#include "dynet_lite/train/weight_average.h"

#include <cmath>
#include <istream>
#include <ostream>
#include <string>

#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/program.h"
#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/train/fingerprint.h"
#include "dynet_lite/train/parameter_state.h"

namespace dynet {
namespace {

constexpr const char* kKindNames[] = {"None", "Cumulative", "Exponential"};

/// mean += share * (weights - mean), a form in which steady weights leave no rounding to add up.
void move_toward(const Tensor& mean, const ParameterStorageBase& parameter, float share) {
  const detail::Functor& scale = detail::functor_of<math::Scale>();
  detail::Program program(parameter.size(), 1);
  uint8_t x = program.map(scale, program.load(parameter.whole_values().v), parameter.pending_decay);
  x = program.apply(detail::functor_of<math::Subtract>(), x, program.load(mean.v));
  program.store(mean.v, program.map(scale, x, share), /*accumulate=*/true);
  parameter.device->run(program);
}

/// Whether the parameter still holds the mean. The version sees a load of the very same numbers,
/// and the hash a write through a Tensor.
bool holds_mean(const detail::WeightAverage::Entry& entry, const ParameterStorageBase& parameter) {
  return entry.samples > 0 && entry.version.value_or(parameter.version()) == parameter.version() &&
         (entry.checksum == 0 || entry.checksum == detail::checksum_of(parameter));
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const MovingAverage& kind) {
  return out << kKindNames[static_cast<size_t>(kind)];
}

std::istream& operator>>(std::istream& in, MovingAverage& kind) {
  std::string word;
  in >> word;
  for (size_t i = 0; i < std::size(kKindNames); ++i) {
    if (word != kKindNames[i]) continue;
    kind = static_cast<MovingAverage>(i);
    return in;
  }
  in.setstate(std::ios::failbit);
  return in;
}

namespace detail {

double WeightAverage::weight_of(uint64_t samples) const {
  return kind == MovingAverage::Exponential ? 1 - std::pow(beta, samples) : 1;
}

void WeightAverage::allocate(const ParameterCollection& model) {
  const auto& parameters = model.get_storage().all_params;
  entries.resize(parameters.size());
  for (size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].mean.v == nullptr && parameters[i]->is_trainable())
      entries[i].mean = zeros_like(*parameters[i], *parameters[i]->device);
  }
}

void WeightAverage::observe(const ParameterCollection& model) {
  const bool due = phase == 0;
  phase = (phase + 1) % period;
  for (size_t i = 0; due && i < entries.size(); ++i) {
    const ParameterStorageBase& parameter = *model.get_storage().all_params[i];
    Entry& entry = entries[i];
    if (entry.samples == 0 && !parameter.is_trainable()) continue;
    ++entry.samples;
    const double share = kind == MovingAverage::Exponential
                             ? (1.0 - beta) / weight_of(entry.samples)
                             : 1 / static_cast<double>(entry.samples);
    move_toward(entry.mean, parameter, static_cast<float>(share));
  }
}

void WeightAverage::swap_in(const ParameterCollection& model, bool save_weights,
                            bool bias_correction) {
  require<std::runtime_error>(kind != MovingAverage::None,
                              "swap_params_to_moving_average: no average is kept; call "
                              "exponential_moving_average or cumulative_moving_average first");
  const auto& parameters = model.get_storage().all_params;
  for (size_t i = 0; swap == Swap::kWeightsLost && i < entries.size(); ++i) {
    if (holds_mean(entries[i], *parameters[i])) return;
  }
  swap_out(model);
  std::vector<Tensor> saved(entries.size());
  for (size_t i = 0; save_weights && i < entries.size(); ++i) {
    if (entries[i].samples == 0) continue;
    saved[i] = zeros_like(*parameters[i], *parameters[i]->device);
    TensorTools::copy_elements(saved[i], parameters[i]->whole_values());
  }
  for (size_t i = 0; i < entries.size(); ++i) {
    ParameterStorageBase& parameter = *parameters[i];
    Entry& entry = entries[i];
    if (entry.samples == 0) continue;
    entry.saved = saved[i];
    entry.saved_decay = std::exchange(parameter.pending_decay, 1);
    mix(parameter.whole_values(), 0, entry.mean, bias_correction ? 1 : weight_of(entry.samples));
    parameter.mark_weights_changed();
    entry.version = parameter.version();
    entry.checksum = checksum_of(parameter);
  }
  swap = save_weights ? Swap::kWeightsSaved : Swap::kWeightsLost;
}

void WeightAverage::swap_out(const ParameterCollection& model) {
  if (swap == Swap::kNone) return;
  for (size_t i = 0; i < entries.size(); ++i) {
    ParameterStorageBase& parameter = *model.get_storage().all_params[i];
    if (!holds_mean(entries[i], parameter)) continue;
    require<std::runtime_error>(swap != Swap::kWeightsLost,
                                "the weights were replaced by their moving average and not saved; "
                                "pass save_weights = true to train on afterwards");
    parameter.restore(entries[i].saved.v, entries[i].saved_decay);
  }
  for (Entry& entry : entries) entry = {entry.samples, entry.mean, {}, 1, 0, {}};
  swap = Swap::kNone;
}

void WeightAverage::transfer_counters(StateArchive& archive, size_t parameters) {
  archive(phase);
  archive.transfer_size(entries, parameters);
  for (Entry& entry : entries) archive(entry.samples);
}

void WeightAverage::transfer_state(StateArchive& archive, const ParameterCollection& model) {
  archive(kind, beta, period, swap);
  for (size_t i = 0; i < entries.size(); ++i) {
    const ParameterStorageBase& parameter = *model.get_storage().all_params[i];
    transfer_tensor(archive, entries[i].mean, parameter, *parameter.device);
    transfer_tensor(archive, entries[i].saved, parameter, *parameter.device);
    archive(entries[i].saved_decay, entries[i].checksum);
  }
}

void WeightAverage::check_loaded() const {
  bool sound = kind >= MovingAverage::None && kind <= MovingAverage::Exponential && beta >= 0 &&
               beta < 1 && phase < period && swap <= Swap::kWeightsLost;
  for (const Entry& entry : entries) {
    const bool lacks_weights = swap == Swap::kWeightsSaved && entry.saved.v == nullptr;
    if (entry.samples > 0 && (entry.mean.v == nullptr || lacks_weights)) sound = false;
  }
  require<std::runtime_error>(sound, "Trainer::populate: the saved moving average is damaged");
}

}  // namespace detail
}  // namespace dynet
