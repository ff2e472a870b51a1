#include "dynet_lite/train/trainer.h"

#include <cmath>
#include <iostream>
#include <limits>

#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/float_mode.h"
#include "dynet_lite/devices/util/scope_exit.h"
#include "dynet_lite/train/fingerprint.h"

namespace dynet {

using detail::GradientFault;
using detail::require;
using detail::Trainable;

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

bool test_and_clear(std::atomic<bool>& mark) {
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

void Trainer::list_parameters(Trainables& list, bool with_frozen) {
  const ParameterCollectionStorage& storage = model->get_storage();
  const size_t count = storage.all_params.size();
  if (states_.size() != count) states_.resize(count);
  list.clear();
  for (size_t i = 0, tables = 0; i < count; ++i) {
    ParameterStorageBase* parameter = storage.all_params[i].get();
    const size_t index = parameter->table != nullptr ? tables++ : i - tables;
    if (with_frozen || parameter->is_trainable())
      list.push_back({parameter, parameter->table, index, &states_[i]});
  }
}

void Trainer::update() {
  list_parameters(trainables_, /*with_frozen=*/false);
  step();
}

void Trainer::update(const std::vector<unsigned>& updated_params,
                     const std::vector<unsigned>& updated_lookup_params) {
  const std::vector<bool> parameters =
      marked_positions(updated_params, model->parameters_list().size(), "parameters");
  const std::vector<bool> tables =
      marked_positions(updated_lookup_params, model->lookup_parameters_list().size(), "tables");
  list_parameters(trainables_, /*with_frozen=*/false);
  std::erase_if(trainables_, [&](const Trainable& each) {
    return !(each.table != nullptr ? tables : parameters)[each.index];
  });
  step();
}

void Trainer::allocate_state() {
  allocate_running_state();
  reserve(model->get_storage().all_params.size());
}

void Trainer::reserve(size_t parameters) {
  states_.resize(parameters);
  trainables_.reserve(parameters);
  group_trainables_.reserve(parameters);
  norm_targets_.reserve(parameters);
  squared_norms_.reserve(parameters);
  rule_arguments_.reserve(2 + detail::UpdateTarget::kMaxStates);
}

void Trainer::allocate_running_state() {
  if (average_.kind != MovingAverage::None) average_.allocate(*model);
  if (aux_allocated < model->size() ||
      aux_allocated_lookup < model->lookup_parameters_list().size())
    allocate_moments();
}

void Trainer::scale_rates(const ParameterCollection& part, float rate_factor, float decay_factor) {
  require(rate_factor >= 0 && decay_factor >= 0 && std::isfinite(rate_factor + decay_factor),
          "scale_rates: the factors are ", rate_factor, " and ", decay_factor,
          "; give finite ones, 0 or more");
  for (const auto& parameter : part.get_storage().all_params) {
    require(model->get_storage().holds(*parameter), "scale_rates: the trainer does not train ",
            parameter->name, "; give a part of its model");
  }
  std::erase_if(groups_,
                [&](const Group& old) { return &old.part.get_storage() == &part.get_storage(); });
  groups_.push_back({part, rate_factor, decay_factor});
}

real Trainer::scheduled_rate() const {
  if (!rate_schedule) return learning_rate;
  const double factor = rate_schedule(static_cast<uint64_t>(updates));
  require(factor >= 0 && std::isfinite(factor), "update: the rate_schedule gives ", factor,
          " after ", updates, " updates; have it give a finite factor, 0 or more");
  return static_cast<real>(learning_rate * factor);
}

template <class Visit>
void Trainer::for_each_group(const Visit& visit) {
  if (groups_.empty() && !rate_schedule) return visit(trainables_);
  const real rate = scheduled_rate();
  const detail::ScopeExit restore([this, unscaled = learning_rate] {
    learning_rate = unscaled;
    decay_scale_ = 1;
  });
  const auto group_of = [&](const Trainable& each) {
    size_t group = groups_.size();
    while (group > 0 && !groups_[group - 1].part.get_storage().holds(*each.storage)) --group;
    return group;
  };
  // Group 0 is what no part holds.
  for (size_t group = 0; group <= groups_.size(); ++group) {
    group_trainables_.clear();
    for (const Trainable& each : trainables_) {
      if (group_of(each) == group) group_trainables_.push_back(each);
    }
    learning_rate = group > 0 ? rate * groups_[group - 1].rate_factor : rate;
    decay_scale_ = group > 0 ? groups_[group - 1].decay_factor : 1;
    if (!group_trainables_.empty()) visit(group_trainables_);
  }
}

void Trainer::step() {
  if (update_hook) update_hook->before_update(*this, trainables_);
  const detail::FloatModeScope float_mode;
  allocate_running_state();
  const double norm = checked_gradient_norm();
  double gscale = clipping_factor(norm);
  for_each_group([&](const Trainables& group) { check_update(group, norm * gscale); });
  if (average_.swap != detail::WeightAverage::Swap::kNone) average_.swap_out(*model);

  if (gscale < 1) count_clip();
  drop_idle_parameters();
  if (gscale > 0 && gscale < std::numeric_limits<float>::min()) {
    gscale = std::sqrt(gscale);  // No float holds the factor, so it is applied in two halves.
    for (const Trainable& each : trainables_) each.storage->scale_gradient(gscale);
  }
  for_each_group([&](const Trainables& group) { update_all(static_cast<float>(gscale), group); });
  ++updates;
  ++updates_since_status;
  if (average_.kind != MovingAverage::None) average_.observe(*model);
}

void Trainer::drop_idle_parameters() {
  const uint64_t now = ++detail::weight_clock;
  size_t kept = 0;
  for (size_t i = 0; i < trainables_.size(); ++i) {
    const Trainable& each = trainables_[i];
    ParameterStorageBase& storage = *each.storage;
    detail::ParameterState& state = *each.state;
    const bool has_gradient = storage.has_grad() || squared_norms_[i] > 0;
    // One that is read and never gets a gradient, as under nobackprop, is a constant too.
    if (test_and_clear(storage.read_as_variable)) state.is_constant = state.steps == 0;
    if (test_and_clear(storage.read_as_constant)) state.is_constant = true;
    if (has_gradient) state.is_constant = false;

    if (state.is_constant || (!has_gradient && can_skip(each))) {
      if (each.table != nullptr) each.table->all_updated = false;
      continue;
    }
    if (has_gradient || (!each.is_sparse() && state.steps > 0)) ++state.steps;
    storage.mark_weights_changed(now);
    trainables_[kept++] = each;
  }
  trainables_.resize(kept);
}

float Trainer::clip_gradients() {
  list_parameters(trainables_, /*with_frozen=*/false);
  const double factor = clipping_factor(checked_gradient_norm());
  if (factor < 1) count_clip();
  return static_cast<float>(factor);
}

double Trainer::checked_gradient_norm() {
  const std::vector<double>& squares = squared_norms(trainables_, [&](const Trainable& each) {
    if (!sparse_updates_enabled && each.table != nullptr) each.table->all_updated = true;
    return each.storage->touched_part();
  });
  double sum = 0;
  for (size_t i = 0; i < trainables_.size(); ++i) {
    const ParameterStorageBase& parameter = *trainables_[i].storage;
    const GradientFault fault = parameter.gradient_fault;
    sum += squares[i];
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

void Trainer::zero_moments() {
  adopt_shadows();
  for (detail::ParameterState& state : states_) {
    state.steps = 0;
    for (Tensor& moment : state.moments) {
      if (moment.v != nullptr) TensorTools::zero(moment);
    }
  }
}

void Trainer::describe(detail::Fingerprint& fingerprint, bool with_rule) {
  if (with_rule) {
    const Settings rule = settings();
    fingerprint.add(rule.name);
    for (size_t i = 0; i < rule.numbers.size(); ++i)
      fingerprint.add("setting ", i + 1, " of ", rule.name, " at ", *rule.numbers[i]);
  }
  fingerprint.add("learning_rate ", scheduled_rate());
  for (const auto& [part, rate_factor, decay_factor] : groups_)
    fingerprint.add("scale_rates of ", part.size(), " parameters by ", rate_factor, ' ',
                    decay_factor);
  fingerprint.add("clipping_enabled ", clipping_enabled);
  fingerprint.add("clip_threshold ", clip_threshold);
  fingerprint.add("sparse_updates_enabled ", sparse_updates_enabled);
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
  std::cerr << "[lr=" << scheduled_rate() << " clips=" << std::llround(clips_since_status)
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
