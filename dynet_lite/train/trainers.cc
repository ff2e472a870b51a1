#include "dynet_lite/train/trainers.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <typeinfo>
#include <utility>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet {

using detail::require;
using detail::UpdateRule;
using detail::UpdateStep;

namespace {

template <class... Types>
bool is_exactly_one_of(const Trainer& trainer) {
  return ((typeid(trainer) == typeid(Types)) || ...);
}

bool is_adam(UpdateRule rule) { return rule == UpdateRule::kAdam || rule == UpdateRule::kAmsgrad; }

/// What is wrong with the settings, or null.
const char* fault_of(const UpdateStep& step) {
  const bool keeps_a_share = step.square_momentum >= 0 && step.square_momentum < 1;
  if (is_adam(step.rule) && !(keeps_a_share && step.momentum >= 0 && step.momentum < 1))
    return "the betas must each be from 0 to below 1";
  if (!keeps_a_share) return "rho must be from 0 to below 1";
  if (!(std::abs(step.momentum) <= 1)) return "the momentum must be from -1 to 1";
  if (!(step.epsilon >= 0 && std::isfinite(step.epsilon)))
    return "epsilon must be finite, and 0 or more";
  if (step.rule == UpdateRule::kAdadelta && step.epsilon == 0)
    return "epsilon sizes the first step, so it must be above 0";
  if (!std::isfinite(step.rate)) return "the learning rate is not finite";
  if (!(step.scale_in >= 0 && step.scale_in <= 1))
    return "the learning rate times the weight decay must be from 0 to 1";
  return nullptr;
}

/// A mean square below the smallest float is 0, and epsilon must then stand in for it.
float least_epsilon(const UpdateStep& step) {
  const float square = std::numeric_limits<float>::min() / (1 - step.square_momentum);
  return is_adam(step.rule) ? std::sqrt(square) : square;
}

/// The longest gradient with which the rule's arithmetic stays within the range of a float.
double longest_gradient(const UpdateStep& step) {
  constexpr double kLongestStep = 1e36;
  const double for_rate = kLongestStep / std::abs(step.rate);
  if (step.rule == UpdateRule::kAdagrad) return std::min(for_rate, 1e15);  // Squares add up.
  const bool takes_squares =
      is_adam(step.rule) || step.rule == UpdateRule::kAdadelta || step.rule == UpdateRule::kRmsProp;
  return takes_squares ? std::min(for_rate, 1e19) : for_rate;
}

}  // namespace

namespace detail {

UpdateStep DeviceTrainer::checked_step(uint64_t steps) {
  UpdateStep step = rule_at(std::max<uint64_t>(steps, 1));
  if (const char* fault = fault_of(step))
    fail(settings().name, ": a setting is out of range: ", fault);
  step.epsilon = std::max(step.epsilon, least_epsilon(step));
  return step;
}

void DeviceTrainer::check_update(const Trainables& /*trainables*/, double norm) {
  if (norm <= longest_gradient(checked_step(1))) return;
  model->reset_gradient();
  fail<std::runtime_error>("update: a gradient of norm ", norm, " would overflow in ",
                           settings().name, ", so the step was dropped; turn clipping on, or scale",
                           " the loss down");
}

void DeviceTrainer::reserve(size_t parameters) {
  Trainer::reserve(parameters);
  updates_.reserve(parameters);
}

bool DeviceTrainer::may_override_rule() {
  if (!may_override_rule_) {
    may_override_rule_ =
        !is_exactly_one_of<SimpleSGDTrainer, CyclicalSGDTrainer, MomentumSGDTrainer, AdagradTrainer,
                           AdadeltaTrainer, RMSPropTrainer, AdamTrainer, AmsgradTrainer,
                           AdamWTrainer>(*this);
  }
  return *may_override_rule_;
}

bool DeviceTrainer::can_skip(const Trainable& trainable) {
  const ParameterState& state = *trainable.state;
  const bool coasts = state.steps > 0 && state.moments[0].v != nullptr && !trainable.is_sparse();
  return !may_override_rule() && !coasts && trainable.storage->decay_factor() == 1 &&
         rule_at(1).scale_in == 1;
}

void DeviceTrainer::update_rule(real gscale, const std::vector<Tensor*>& values) {
  UpdateStep step = checked_step(current_step());
  step.gradient_scale = gscale;
  step.scale_in = 1;  // update_all has shrunk the weights.
  UpdateTarget target{
      .weights = values.at(0)->v, .gradient = values.at(1)->v, .row_size = values[0]->d.size()};
  const Moments kept = moments();
  for (size_t i = 0; i < kept.size() && kept[i].parameters != nullptr; ++i) {
    target.states[i] = values.at(2 + i)->v;
  }
  device_of(*values[0]).update({Update{step, target}});
}

void DeviceTrainer::update_all(real gscale, const Trainables& trainables) {
  if (trainables.empty()) return;
  uint64_t common_steps = trainables[0].state->steps;
  UpdateStep common = checked_step(common_steps);
  const float shrinkage = common.scale_in;
  // An override expects a call for each row, whose result it can read at once. That would cost a
  // GPU a launch for each, and a CPU its threads, so only subclasses pay for it.
  if (may_override_rule()) {
    for (const Trainable& each : trainables) each.storage->decay(shrinkage);
    return Trainer::update_all(gscale, trainables);
  }

  updates_.resize(trainables.size());
  Update* next = updates_.data();
  for (const Trainable& each : trainables) {
    const uint64_t steps = each.state->steps;
    if (std::exchange(common_steps, steps) != steps) common = checked_step(steps);
    // In place: a copy would stall on the stores that made it.
    auto& [step, target] = *new (next++) Update{common, each.storage->touched_part()};
    step.gradient_scale = gscale;
    for (size_t k = 0; k < UpdateTarget::kMaxStates; ++k) {
      if (steps == 1) make_resident(each.state->moments[k]);
      target.states[k] = each.state->moments[k].v;
    }
    if (each.is_sparse()) {
      // The rows that were used go back to the scale on which the others are stored.
      each.table->decay(shrinkage);
      step.scale_in = each.table->pending_decay;
      step.scale_out = 1 / each.table->pending_decay;
    } else {
      step.scale_in = std::exchange(each.storage->pending_decay, 1) * shrinkage;
      step.scale_out = each.storage->decay_factor();
    }
  }
  for_each_device(trainables, [&](Device& device, size_t first, size_t count) {
    device.update({&updates_[first], count});
  });
  for (const auto& [storage, table, index, state] : trainables) {
    storage->nonzero_grad = false;
    if (table == nullptr) continue;
    if (!table->all_updated) table->decay(table->decay_factor());
    table->non_zero_grads.clear();
    table->all_updated = false;
  }
}

CyclicalRate::CyclicalRate(float low_rate, float high_rate, float half_period, float shrinkage)
    : low(low_rate), high(high_rate), step_size(half_period), gamma(shrinkage) {
  require(step_size > 0, "cyclical learning rate: step_size ", step_size, " is not above 0");
  require(std::isfinite(high - low) && gamma >= 0 && gamma <= 1,
          "cyclical learning rate: the rates ", low, " and ", high, " must be finite, and gamma ",
          gamma, " from 0 to 1");
}

float CyclicalRate::next() {
  const double height = 1 - std::abs(std::fmod(position / double{step_size}, 2) - 1);
  return static_cast<float>(low + (high - low) * height * std::pow(gamma, position++));
}

}  // namespace detail

UpdateStep SimpleSGDTrainer::rule_at(uint64_t /*steps*/) const { return {.rate = learning_rate}; }

UpdateStep CyclicalSGDTrainer::rule_at(uint64_t /*steps*/) const { return {.rate = learning_rate}; }

void CyclicalSGDTrainer::update() {
  Trainer::update();
  learning_rate = cycle.next();
}

Trainer::Settings CyclicalSGDTrainer::settings() {
  return {"CyclicalSGDTrainer",
          {&cycle.low, &cycle.high, &cycle.step_size, &cycle.gamma},
          {&cycle.position}};
}

UpdateStep MomentumSGDTrainer::rule_at(uint64_t /*steps*/) const {
  return {.rule = UpdateRule::kMomentum, .rate = learning_rate, .momentum = momentum};
}

UpdateStep AdagradTrainer::rule_at(uint64_t /*steps*/) const {
  return {.rule = UpdateRule::kAdagrad, .rate = learning_rate, .epsilon = epsilon};
}

UpdateStep AdadeltaTrainer::rule_at(uint64_t /*steps*/) const {
  return {.rule = UpdateRule::kAdadelta, .square_momentum = rho, .epsilon = epsilon};
}

UpdateStep RMSPropTrainer::rule_at(uint64_t /*steps*/) const {
  return {.rule = UpdateRule::kRmsProp,
          .rate = learning_rate,
          .square_momentum = rho,
          .epsilon = epsilon};
}

UpdateStep AdamTrainer::rule_at(uint64_t steps) const {
  const auto t = static_cast<double>(steps);
  const double correction = std::sqrt(1 - std::pow(beta_2, t)) / (1 - std::pow(beta_1, t));
  return {.rule = UpdateRule::kAdam,
          .rate = static_cast<float>(learning_rate * correction),
          .momentum = beta_1,
          .square_momentum = beta_2,
          .epsilon = epsilon};
}

UpdateStep AmsgradTrainer::rule_at(uint64_t steps) const {
  UpdateStep step = AdamTrainer::rule_at(steps);
  step.rule = UpdateRule::kAmsgrad;
  return step;
}

UpdateStep AdamWTrainer::rule_at(uint64_t steps) const {
  UpdateStep step = AdamTrainer::rule_at(steps);
  step.scale_in = 1 - learning_rate * weight_decay * decay_scale();
  return step;
}

UpdateStep EGTrainer::rule_at(uint64_t /*steps*/) const {
  return {.rule = UpdateRule::kExponentiated, .rate = learning_rate, .momentum = momentum};
}

void EGTrainer::check_update(const Trainables& trainables, double norm) {
  DeviceTrainer::check_update(trainables, norm);
  for (const auto& [storage, table, index, state] : trainables) {
    const auto require_shares = [&, &name = storage->name](const Tensor& weights) {
      const detail::HostView<float> host(*weights.device, weights.v, weights.d.size());
      const auto [least, most] = std::minmax_element(host.data(), host.data() + weights.d.size());
      require(*least >= 0 && *most > 0, "EGTrainer: ", name, " has a weight of ", *least,
              "; start from positive weights, as with ParameterInitConst(1)");
    };
    if (table == nullptr) {
      if (storage->has_grad() || !storage->read_as_constant)
        require_shares(storage->whole_values());
    } else if (table->all_updated) {
      for (size_t row = 0; row < table->values.size(); ++row)
        require_shares(table->values.view(row));
    } else {
      for (const unsigned row : table->non_zero_grads) require_shares(table->values.view(row));
    }
  }
}

void EGTrainer::update_rule(real gscale, const std::vector<Tensor*>& values) {
  DeviceTrainer::update_rule(gscale, values);
  const Tensor& weights = *values[0];
  detail::device_of(weights).softmax(
      {detail::SoftmaxKind::kProbabilities, weights.v, weights.d.size(), 1}, weights.v);
}

void EGTrainer::update_lookup_params(real gscale, size_t idx) {
  const size_t rows = model->lookup_parameters_list().at(idx)->values.size();
  for (size_t row = 0; row < rows; ++row) update_lookup_params(gscale, idx, row);
}

void EGTrainer::enableCyclicalLR(float rate_min, float rate_max, float step_size, float gamma) {
  cycle = {rate_min, rate_max, step_size, gamma};
  is_cyclical = 1;
}

void EGTrainer::update() {
  Trainer::update();
  if (is_cyclical != 0) learning_rate = cycle.next();
}

Trainer::Settings EGTrainer::settings() {
  return {"EGTrainer",
          {&momentum, &cycle.low, &cycle.high, &cycle.step_size, &cycle.gamma},
          {&cycle.position, &is_cyclical}};
}

}  // namespace dynet
