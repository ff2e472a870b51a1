// Fits a rule that is written as for DyNet, with shadows and a call for each tensor, to the
// trainer's own model: a ParameterState for each parameter, and one call of update_all for each
// step.

#include <algorithm>
#include <utility>

#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/train/trainer.h"

namespace dynet {

using detail::require;
using detail::Trainable;

void Trainer::update_all(real gscale, const Trainables& trainables) {
  for (const Trainable& each : trainables) {
    const auto& [storage, table, index, state] = each;
    current_step_ = std::max<uint64_t>(state->steps, 1);
    if (table == nullptr) {
      update_params(gscale, index);
    } else if (table->all_updated) {
      table->apply_pending_decay();  // The rule works on the stored weights.
      update_lookup_params(gscale, index);
    } else {
      update_rows(gscale, each);
    }
    storage->clear();
    storage->decay(storage->decay_factor());
  }
  current_step_ = 0;
}

uint64_t Trainer::current_step() const {
  // A subclass may call update_params from an update() of its own.
  return current_step_ > 0 ? current_step_ : static_cast<uint64_t>(updates) + 1;
}

// Only the rows that were used are brought to their true scale, so the others cost nothing.
void Trainer::update_rows(real gscale, const Trainable& trainable) {
  LookupParameterStorage& table = *trainable.table;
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
      update_lookup_params(gscale, trainable.index, row);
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

void Trainer::allocate_moments() {
  const unsigned parameters = alloc_impl();
  const unsigned tables = alloc_lookup_impl();
  adopt_shadows();
  aux_allocated = parameters;
  aux_allocated_lookup = tables;
}

void Trainer::adopt_shadows() {
  Trainables parameters;
  list_parameters(parameters, /*with_frozen=*/true);
  const Moments kept = moments();
  for (const auto& [storage, table, index, state] : parameters) {
    for (size_t k = 0; k < kept.size(); ++k) {
      const auto [dense, tables] = kept[k];
      Tensor& moment = state->moments[k] = Tensor();
      if (table == nullptr && dense != nullptr && index < dense->size()) moment = (*dense)[index].h;
      if (table != nullptr && tables != nullptr && index < tables->size())
        moment = (*tables)[index].all_h;
    }
  }
}

}  // namespace dynet
