#include "dynet_lite/train/trainer.h"

#include <algorithm>
#include <cmath>
#include <iostream>

#include "dynet_lite/devices/error.h"
#include "dynet_lite/devices/float_mode.h"
#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/train/mpi/shared_trainer.h"

namespace dynet {

using detail::require;

namespace {

void require_positions(const std::vector<unsigned>& positions, size_t count, const char* kind) {
  for (const unsigned position : positions) {
    require(position < count, "update: index ", position, " is out of range for ", count, ' ',
            kind);
  }
}

}  // namespace

Trainer::~Trainer() = default;

void Trainer::enlist_all() {
  participants_.clear();
  const ParameterCollectionStorage& storage = model->get_storage();
  for (size_t i = 0; i < storage.params.size(); ++i) {
    if (storage.params[i]->updated) participants_.push_back({storage.params[i].get(), nullptr, i});
  }
  for (size_t i = 0; i < storage.lookup_params.size(); ++i) {
    LookupParameterStorage* table = storage.lookup_params[i].get();
    if (table->updated) participants_.push_back({table, table, i});
  }
}

void Trainer::update() {
  enlist_all();
  step();
}

void Trainer::update(const std::vector<unsigned>& updated_params,
                     const std::vector<unsigned>& updated_lookup_params) {
  require_positions(updated_params, model->parameters_list().size(), "parameters");
  require_positions(updated_lookup_params, model->lookup_parameters_list().size(), "tables");
  enlist_all();
  std::erase_if(participants_, [&](const Participant& participant) {
    const auto& chosen = participant.table != nullptr ? updated_lookup_params : updated_params;
    return std::ranges::find(chosen, participant.index) == chosen.end();
  });
  step();
}

void Trainer::step() {
  if (ranks_) ranks_->join_gradients(*this);
  const detail::FloatModeScope float_mode;
  if (aux_allocated < model->parameters_list().size()) aux_allocated = alloc_impl();
  if (aux_allocated_lookup < model->lookup_parameters_list().size()) {
    aux_allocated_lookup = alloc_lookup_impl();
  }
  const float gscale = clip_participants();
  if (average_.swap != detail::WeightAverage::Swap::kNone) average_.swap_out(*model);
  for (const Participant& participant : participants_) {
    if (!sparse_updates_enabled) participant.storage->mark_whole_gradient();
  }
  update_all(gscale, participants_);
  ++updates;
  ++updates_since_status;
  if (average_.kind != MovingAverage::None) average_.observe(*model);
}

float Trainer::clip_gradients() {
  enlist_all();
  return clip_participants();
}

float Trainer::clip_participants() {
  touched_parts_.resize(participants_.size());
  for (size_t i = 0; i < participants_.size(); ++i) {
    // In place: a copy would stall on the stores that made it.
    new (&touched_parts_[i]) detail::UpdateTarget(participants_[i].storage->touched_part());
  }
  squared_norms_.resize(participants_.size());
  for_each_device(participants_, [&](Device& device, size_t first, size_t count) {
    device.squared_gradient_norms({&touched_parts_[first], count}, &squared_norms_[first]);
  });
  double sum = 0;
  for (size_t i = 0; i < participants_.size(); ++i) {
    const ParameterStorageBase& parameter = *participants_[i].storage;
    sum += squared_norms_[i];
    if (std::isfinite(sum) && !parameter.gradient_of_nan) continue;
    const char* fault = parameter.gradient_of_nan ? "comes from a loss that is NaN"
                        : std::isnan(sum)         ? "is NaN"
                                                  : "is infinite";
    model->reset_gradient();
    detail::fail<std::runtime_error>("update: the gradient of ", parameter.name, ' ', fault,
                                     ", so the step was dropped; set_check_validity(true) names "
                                     "the node that caused it");
  }
  if (!clipping_enabled) return 1;
  require(clip_threshold >= 0, "update: clip_threshold ", clip_threshold,
          " is out of range; use 0 or more, or set clipping_enabled to false");
  const double norm = std::sqrt(sum);
  if (norm <= clip_threshold) return 1;
  ++clips;
  ++clips_since_status;
  return static_cast<float>(clip_threshold / norm);
}

void Trainer::update_all(real gscale, const std::vector<Participant>& participants) {
  for (const auto& [storage, table, index] : participants) {
    storage->apply_pending_decay();  // The rule works on the stored weights.
    if (table == nullptr) {
      update_params(gscale, index);
    } else if (table->all_updated) {
      update_lookup_params(gscale, index);
    } else {
      for (const unsigned row : table->non_zero_grads) update_lookup_params(gscale, index, row);
    }
    storage->clear();
    storage->scale_parameters(storage->decay_factor());
  }
}

void Trainer::update_rule(real /*gscale*/, const std::vector<Tensor*>& /*values*/) {
  detail::fail<std::logic_error>("update: this Trainer has no rule; override update_rule");
}

void Trainer::apply_rule(real gscale) {
  if (rule_arguments_[0]->device->type == DeviceType::CPU || rule_runs_on_devices())
    return update_rule(gscale, rule_arguments_);
  const size_t count = rule_arguments_.size();
  std::vector<std::vector<float>> values(count);
  std::vector<Tensor> copies(count);
  std::vector<Tensor*> arguments(count);
  for (size_t i = 0; i < count; ++i) {
    values[i] = as_vector(*rule_arguments_[i]);
    copies[i] = {rule_arguments_[i]->d, values[i].data(), &detail::host_device(),
                 DeviceMempool::PS};
    arguments[i] = &copies[i];
  }
  update_rule(gscale, arguments);
  for (size_t i = 0; i < count; ++i) TensorTools::set_elements(*rule_arguments_[i], values[i]);
}

void Trainer::update_params(real gscale, size_t idx) {
  ParameterStorage& parameter = *model->parameters_list().at(idx);
  rule_arguments_ = {&parameter.values, &parameter.g};
  for (const Moment& moment : moments()) {
    if (moment.parameters != nullptr) rule_arguments_.push_back(&moment.parameters->at(idx).h);
  }
  apply_rule(gscale);
}

void Trainer::update_lookup_params(real gscale, size_t idx, size_t lidx) {
  LookupParameterStorage& table = *model->lookup_parameters_list().at(idx);
  rule_arguments_ = {&table.values.at(lidx), &table.grads[lidx]};
  for (const Moment& moment : moments()) {
    if (moment.tables != nullptr) rule_arguments_.push_back(&moment.tables->at(idx).h[lidx]);
  }
  apply_rule(gscale);
}

void Trainer::update_lookup_params(real gscale, size_t idx) {
  LookupParameterStorage& table = *model->lookup_parameters_list().at(idx);
  rule_arguments_ = {&table.all_values, &table.all_grads};
  for (const Moment& moment : moments()) {
    if (moment.tables != nullptr) rule_arguments_.push_back(&moment.tables->at(idx).all_h);
  }
  apply_rule(gscale);
}

unsigned Trainer::alloc_impl() {
  for (const auto [shadows, tables] : moments()) {
    if (shadows != nullptr) allocate_shadow_parameters(*model, shadows->size(), *shadows);
  }
  return model->parameters_list().size();
}

unsigned Trainer::alloc_lookup_impl() {
  for (const auto [parameters, shadows] : moments()) {
    if (shadows != nullptr) allocate_shadow_lookup_parameters(*model, shadows->size(), *shadows);
  }
  return model->lookup_parameters_list().size();
}

void Trainer::zero_moments() {
  for (const Moment& moment : moments()) {
    if (moment.parameters != nullptr) {
      for (ShadowParameters& shadow : *moment.parameters) TensorTools::zero(shadow.h);
    }
    if (moment.tables != nullptr) {
      for (ShadowLookupParameters& shadow : *moment.tables) TensorTools::zero(shadow.all_h);
    }
  }
}

void Trainer::update_epoch(real /*r*/) {
  std::cerr << "update_epoch does nothing; set the trainer's learning_rate instead\n";
}

void Trainer::restart(real rate) {
  learning_rate = rate;
  restart();
}

void Trainer::rescale_and_reset_weight_decay() {
  for (const auto& table : model->lookup_parameters_list()) table->apply_pending_decay();
}

void Trainer::status() {
  std::cerr << "[lr=" << learning_rate << " clips=" << clips_since_status
            << " updates=" << updates_since_status << "] ";
  clips_since_status = updates_since_status = 0;
}

void Trainer::start_average(MovingAverage kind, float beta, unsigned period) {
  require<std::runtime_error>(updates == 0, "moving average: start it before the first update");
  require(period > 0, "moving average: update_freq is 0; use 1 or more");
  require(beta >= 0 && beta < 1, "moving average: beta ", beta,
          " is out of range; use 0 to below 1");
  average_ = {};
  average_.kind = kind;
  average_.beta = beta;
  average_.period = period;
}

void Trainer::exponential_moving_average(float beta, unsigned update_freq) {
  start_average(MovingAverage::Exponential, beta, update_freq);
}

void Trainer::cumulative_moving_average(unsigned update_freq) {
  start_average(MovingAverage::Cumulative, 0, update_freq);
}

void Trainer::swap_params_to_moving_average(bool save_weights, bool bias_correction) {
  average_.swap_in(*model, save_weights, bias_correction);
}

void Trainer::swap_params_to_weights() { average_.swap_out(*model); }

}  // namespace dynet
