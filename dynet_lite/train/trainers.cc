#include "dynet_lite/train/trainers.h"

#include <cmath>

#include "dynet_lite/devices/error.h"

namespace dynet {

using detail::require;
using detail::UpdateRule;
using detail::UpdateStep;

namespace detail {

void DeviceTrainer::update_rule(real gscale, const std::vector<Tensor*>& values) {
  UpdateStep step = next_step();
  step.gradient_scale = gscale;
  step.scale_in = 1;  // update_all has shrunk the weights.
  UpdateTarget target{
      .weights = values.at(0)->v, .gradient = values.at(1)->v, .row_size = values[0]->d.size()};
  const Moments kept = moments();
  for (size_t i = 0; i < kept.size() && kept[i].parameters != nullptr; ++i) {
    target.states[i] = values.at(2 + i)->v;
  }
  device_of(*values[0]).update(step, target);
}

void DeviceTrainer::update_all(real gscale, const std::vector<Participant>& participants) {
  UpdateStep common = next_step();
  require(std::isfinite(common.rate), "update: the learning rate ", learning_rate,
          " is not finite");
  const float shrinkage = common.scale_in;
  if (fused_type_ == nullptr || typeid(*this) != *fused_type_) {
    for (const Participant& participant : participants) participant.storage->decay(shrinkage);
    return Trainer::update_all(gscale, participants);
  }

  common.gradient_scale = gscale;
  const Moments kept = moments();
  updates_.resize(participants.size());
  Update* next = updates_.data();
  for (const auto& [storage, table, index] : participants) {
    // In place: a copy would stall on the stores that made it.
    auto& [step, target] = *new (next++) Update{common, storage->touched_part()};
    for (size_t i = 0; i < kept.size() && kept[i].parameters != nullptr; ++i) {
      target.states[i] =
          table != nullptr ? (*kept[i].tables)[index].all_h.v : (*kept[i].parameters)[index].h.v;
    }
    if (table == nullptr || table->all_updated) {
      step.scale_in = storage->pending_decay * shrinkage;
      step.scale_out = storage->decay_factor();
      storage->pending_decay = 1;
    } else {
      // The rows that were used go back to the scale on which the others are stored.
      table->decay(shrinkage);
      step.scale_in = table->pending_decay;
      step.scale_out = 1 / table->pending_decay;
    }
  }
  for_each_device(participants, [&](Device& device, size_t first, size_t count) {
    device.update_all({&updates_[first], count});
  });
  for (const auto& [storage, table, index] : participants) {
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
}

float CyclicalRate::next() {
  const double height = 1 - std::abs(std::fmod(position / double{step_size}, 2) - 1);
  return static_cast<float>(low + (high - low) * height * std::pow(gamma, position++));
}

}  // namespace detail

UpdateStep SimpleSGDTrainer::next_step() const { return {.rate = learning_rate}; }

UpdateStep CyclicalSGDTrainer::next_step() const { return {.rate = learning_rate}; }

void CyclicalSGDTrainer::update() {
  Trainer::update();
  learning_rate = cycle.next();
}

Trainer::Settings CyclicalSGDTrainer::settings() {
  return {"CyclicalSGDTrainer",
          {&cycle.low, &cycle.high, &cycle.step_size, &cycle.gamma},
          {&cycle.position}};
}

UpdateStep MomentumSGDTrainer::next_step() const {
  return {.rule = UpdateRule::kMomentum, .rate = learning_rate, .momentum = momentum};
}

UpdateStep AdagradTrainer::next_step() const {
  return {.rule = UpdateRule::kAdagrad, .rate = learning_rate, .epsilon = epsilon};
}

UpdateStep AdadeltaTrainer::next_step() const {
  return {.rule = UpdateRule::kAdadelta, .square_momentum = rho, .epsilon = epsilon};
}

UpdateStep RMSPropTrainer::next_step() const {
  return {.rule = UpdateRule::kRmsProp,
          .rate = learning_rate,
          .square_momentum = rho,
          .epsilon = epsilon};
}

AdamTrainer::AdamTrainer(const std::type_info& fused_type, ParameterCollection& collection,
                         float rate, float beta1, float beta2, float eps)
    : DeviceTrainer(collection, rate, &fused_type), beta_1(beta1), beta_2(beta2), epsilon(eps) {
  require(beta1 >= 0 && beta1 < 1 && beta2 >= 0 && beta2 < 1, "AdamTrainer: the betas ", beta1,
          " and ", beta2, " must each be from 0 to below 1");
}

UpdateStep AdamTrainer::next_step() const {
  const double t = updates + 1.0;
  const double correction = std::sqrt(1 - std::pow(beta_2, t)) / (1 - std::pow(beta_1, t));
  return {.rule = UpdateRule::kAdam,
          .rate = static_cast<float>(learning_rate * correction),
          .momentum = beta_1,
          .square_momentum = beta_2,
          .epsilon = epsilon};
}

UpdateStep AmsgradTrainer::next_step() const {
  UpdateStep step = AdamTrainer::next_step();
  step.rule = UpdateRule::kAmsgrad;
  return step;
}

UpdateStep AdamWTrainer::next_step() const {
  UpdateStep step = AdamTrainer::next_step();
  step.scale_in = 1 - learning_rate * weight_decay;
  require(step.scale_in >= 0 && step.scale_in <= 1, "AdamWTrainer: the learning rate ",
          learning_rate, " times the weight decay ", weight_decay, " must be from 0 to 1");
  return step;
}

UpdateStep EGTrainer::next_step() const {
  return {.rule = UpdateRule::kExponentiated, .rate = learning_rate, .momentum = momentum};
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
