#include "dynet_lite/train/trainer.h"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <limits>

#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/float_mode.h"
#include "dynet_lite/distributed/shared_trainer.h"

namespace dynet {

using detail::GradientFault;
using detail::require;

namespace {

std::vector<bool> marked_positions(const std::vector<unsigned>& positions, size_t count,
                                   const char* kind) {
  std::vector<bool> marked(count);
  for (const unsigned position : positions) {
    require(position < count, "update: index ", position, " is out of range for ", count, ' ',
            kind);
    marked[position] = true;
  }
  return marked;
}

bool take(std::atomic<bool>& mark) {
  const bool was_set = mark.load(std::memory_order_relaxed);
  mark.store(false, std::memory_order_relaxed);
  return was_set;
}

}  // namespace

Trainer::Trainer(ParameterCollection& collection, real rate)
    : learning_rate(rate), collection_(std::make_shared<ParameterCollection>(collection)) {
  model = collection_.get();
}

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
  const std::vector<bool> parameters =
      marked_positions(updated_params, model->parameters_list().size(), "parameters");
  const std::vector<bool> tables =
      marked_positions(updated_lookup_params, model->lookup_parameters_list().size(), "tables");
  enlist_all();
  std::erase_if(participants_, [&](const Participant& participant) {
    return !(participant.table != nullptr ? tables : parameters)[participant.index];
  });
  step();
}

void Trainer::allocate_state() {
  histories_.resize(model->parameters_list().size());
  table_histories_.resize(model->lookup_parameters_list().size());
  if (aux_allocated < histories_.size()) aux_allocated = alloc_impl();
  if (aux_allocated_lookup < table_histories_.size()) aux_allocated_lookup = alloc_lookup_impl();
  if (average_.kind != MovingAverage::None) average_.allocate(*model);
}

void Trainer::step() {
  if (ranks_) ranks_->join_gradients(*this);
  const detail::FloatModeScope float_mode;
  allocate_state();
  const double norm = checked_gradient_norm();
  double gscale = clipping_factor(norm);
  check_update(participants_, norm * gscale);
  if (average_.swap != detail::WeightAverage::Swap::kNone) average_.swap_out(*model);

  if (gscale < 1) count_clip();
  choose_participants();
  if (gscale > 0 && gscale < std::numeric_limits<float>::min()) {
    gscale = std::sqrt(gscale);  // No float holds the factor, so it is applied in two halves.
    for (const Participant& participant : participants_)
      participant.storage->scale_gradient(gscale);
  }
  update_all(static_cast<float>(gscale), participants_);
  ++updates;
  ++updates_since_status;
  if (average_.kind != MovingAverage::None) average_.observe(*model);
}

Trainer::History& Trainer::history_of(const Participant& participant) {
  return (participant.table != nullptr ? table_histories_ : histories_)[participant.index];
}

void Trainer::choose_participants() {
  const uint64_t now = ++detail::weight_clock;
  size_t chosen = 0;
  for (size_t i = 0; i < participants_.size(); ++i) {
    Participant participant = participants_[i];
    ParameterStorageBase& storage = *participant.storage;
    History& history = history_of(participant);
    const bool has_gradient = storage.has_grad() || squared_norms_[i] > 0;
    // One that is read and never gets a gradient, as under nobackprop, is a constant too.
    if (take(storage.read_as_variable)) history.is_constant = history.steps == 0;
    if (take(storage.read_as_constant)) history.is_constant = true;
    if (has_gradient) history.is_constant = false;

    participant.steps = history.steps;
    if (history.is_constant || (!has_gradient && is_at_rest(participant))) {
      if (participant.table != nullptr) participant.table->all_updated = false;
      continue;
    }
    const bool is_dense = participant.table == nullptr || participant.table->all_updated;
    if (has_gradient || (is_dense && history.steps > 0)) participant.steps = ++history.steps;
    storage.mark_weights_changed(now);
    participants_[chosen++] = participant;
  }
  participants_.resize(chosen);
}

float Trainer::clip_gradients() {
  enlist_all();
  const double factor = clipping_factor(checked_gradient_norm());
  if (factor < 1) count_clip();
  return static_cast<float>(factor);
}

double Trainer::checked_gradient_norm() {
  touched_parts_.resize(participants_.size());
  for (size_t i = 0; i < participants_.size(); ++i) {
    if (!sparse_updates_enabled && participants_[i].table != nullptr)
      participants_[i].table->all_updated = true;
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
    const GradientFault fault = parameter.gradient_fault;
    sum += squared_norms_[i];
    if (std::isfinite(sum) && fault == GradientFault::kNone) continue;
    model->reset_gradient();
    require<std::runtime_error>(fault != GradientFault::kFailedBackward, "update: the gradient of ",
                                parameter.name, " holds a part of a backward that threw, so the ",
                                "step was dropped; call reset_gradient after such an error");
    const char* cause = fault == GradientFault::kNanLoss ? "comes from a loss that is NaN"
                        : std::isnan(sum)                ? "is NaN"
                                                         : "is infinite";
    detail::fail<std::runtime_error>("update: the gradient of ", parameter.name, ' ', cause,
                                     ", so the step was dropped; set_check_validity(true) names "
                                     "the node that caused it");
  }
  return std::sqrt(sum);
}

double Trainer::clipping_factor(double norm) const {
  if (!clipping_enabled) return 1;
  require(clip_threshold >= 0, "update: clip_threshold ", clip_threshold,
          " is out of range; use 0 or more, or set clipping_enabled to false");
  return norm <= clip_threshold ? 1 : clip_threshold / norm;
}

void Trainer::count_clip() {
  ++clips;
  ++clips_since_status;
}

void Trainer::update_all(real gscale, const std::vector<Participant>& participants) {
  for (const Participant& participant : participants) {
    const auto& [storage, table, index, steps] = participant;
    current_steps_ = steps;
    if (table == nullptr) {
      update_params(gscale, index);
    } else if (table->all_updated) {
      table->apply_pending_decay();  // The rule works on the stored weights.
      update_lookup_params(gscale, index);
    } else {
      update_rows(gscale, participant);
    }
    storage->clear();
    storage->decay(storage->decay_factor());
  }
  current_steps_.reset();
}

// Only the rows that were used are brought to their true scale, so the others cost nothing.
void Trainer::update_rows(real gscale, const Participant& participant) {
  LookupParameterStorage& table = *participant.table;
  const auto scale_rows = [&](float factor) {
    if (factor == 1) return;
    for (const unsigned row : table.non_zero_grads) {
      Tensor weights = table.values.view(row);
      TensorTools::scale(weights, factor, 0);
    }
  };
  const float pending = std::exchange(table.pending_decay, 1);
  const auto scale_back = [&] {
    scale_rows(1 / pending);
    table.pending_decay *= pending;
  };
  scale_rows(pending);
  try {
    for (const unsigned row : table.non_zero_grads)
      update_lookup_params(gscale, participant.index, row);
  } catch (...) {
    scale_back();
    throw;
  }
  scale_back();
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
  require(lidx < table.values.size(), "update: row ", lidx, " is out of range for ", table.name);
  Tensor rows[2 + std::tuple_size_v<Moments>] = {table.values.view(lidx), table.grads.view(lidx)};
  rule_arguments_ = {&rows[0], &rows[1]};
  for (const Moment& moment : moments()) {
    if (moment.tables == nullptr) continue;
    rows[rule_arguments_.size()] = moment.tables->at(idx).h.view(lidx);
    rule_arguments_.push_back(&rows[rule_arguments_.size()]);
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
  for (History& history : histories_) history.steps = 0;
  for (History& history : table_histories_) history.steps = 0;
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
  std::cerr << "[lr=" << learning_rate << " clips=" << std::llround(clips_since_status)
            << " updates=" << std::llround(updates_since_status) << "] ";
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
