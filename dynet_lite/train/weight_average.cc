#include "dynet_lite/train/weight_average.h"

#include <cmath>
#include <istream>
#include <ostream>
#include <string>

#include "dynet_lite/devices/error.h"
#include "dynet_lite/devices/tensor_tools.h"

namespace dynet {
namespace {

constexpr const char* kKindNames[] = {"None", "Cumulative", "Exponential"};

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

void WeightAverage::observe(const ParameterCollection& model) {
  const bool due = phase == 0;
  phase = (phase + 1) % period;
  if (!due) return;
  const auto& parameters = model.get_storage().all_params;
  entries.resize(parameters.size());
  for (size_t i = 0; i < entries.size(); ++i) {
    const ParameterStorageBase& parameter = *parameters[i];
    Entry& entry = entries[i];
    if (entry.samples == 0) {
      if (!parameter.updated) continue;
      entry.mean = ShadowParameters(parameter);
    }
    ++entry.samples;
    const float share =
        kind == MovingAverage::Exponential ? 1 - beta : 1 / static_cast<float>(entry.samples);
    mix(entry.mean.h, 1 - share, parameter.whole_values(), share * parameter.pending_decay);
  }
}

void WeightAverage::swap_in(const ParameterCollection& model, bool save_weights,
                            bool bias_correction) {
  require<std::runtime_error>(kind != MovingAverage::None,
                              "swap_params_to_moving_average: no average is kept; call "
                              "exponential_moving_average or cumulative_moving_average first");
  if (swap != Swap::kNone) return;
  const auto& parameters = model.get_storage().all_params;
  for (size_t i = 0; save_weights && i < entries.size(); ++i) {
    if (entries[i].samples == 0) continue;
    entries[i].saved = ShadowParameters(*parameters[i]);
    TensorTools::copy_elements(entries[i].saved.h, parameters[i]->whole_values());
    entries[i].saved_decay = parameters[i]->pending_decay;
  }
  const bool correct = bias_correction && kind == MovingAverage::Exponential;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].samples == 0) continue;
    const double seen = correct ? 1 - std::pow(beta, entries[i].samples) : 1;
    mix(parameters[i]->whole_values(), 0, entries[i].mean.h, static_cast<float>(1 / seen));
    parameters[i]->pending_decay = 1;
  }
  swap = save_weights ? Swap::kWeightsSaved : Swap::kWeightsLost;
}

void WeightAverage::swap_out(const ParameterCollection& model) {
  require<std::runtime_error>(swap != Swap::kWeightsLost,
                              "the weights were replaced by their moving average and not saved; "
                              "pass save_weights = true to train on afterwards");
  const auto& parameters = model.get_storage().all_params;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].saved.h.v == nullptr) continue;
    Tensor weights = parameters[i]->whole_values();
    TensorTools::copy_elements(weights, entries[i].saved.h);
    parameters[i]->pending_decay = entries[i].saved_decay;
    entries[i].saved = {};
  }
  swap = Swap::kNone;
}

}  // namespace detail
}  // namespace dynet
