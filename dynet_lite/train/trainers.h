#pragma once

#include <optional>
#include <vector>

#include "dynet_lite/train/trainer.h"

namespace dynet {
namespace detail {

/// A trainer whose rule the devices have, so that an update is one pass over memory.
struct DeviceTrainer : Trainer {
  /// Sets the moments, such as the velocity, and the counts of steps to 0.
  void restart() override { zero_moments(); }
  using Trainer::restart;

 protected:
  using Trainer::Trainer;

  /// The rule and its settings for a parameter's step of that number, from 1. `scale_in` shrinks
  /// every weight before it.
  virtual UpdateStep rule_at(uint64_t steps) const = 0;
  /// The result of rule_at. It throws if a setting is out of range, so constructors call it.
  UpdateStep checked_step(uint64_t steps);

  void check_update(const Trainables& trainables, double norm) override;
  void reserve(size_t parameters) override;
  bool can_skip(const Trainable& trainable) override;
  void update_all(real gscale, const Trainables& trainables) override;
  void update_rule(real gscale, const std::vector<Tensor*>& values) override;
  bool rule_runs_on_devices() const override { return true; }

 private:
  /// Whether this is a subclass, which may have overridden update_rule or one of its callers.
  bool may_override_rule();

  std::optional<bool> may_override_rule_;
  /// Kept between updates for its memory.
  std::vector<Update> updates_;
};

/// A rate that rises from `low` to `high` over `half_period` updates and falls back, again and
/// again. The height of the peak shrinks by `gamma` each update.
struct CyclicalRate {
  CyclicalRate(float low_rate, float high_rate, float half_period, float shrinkage);
  float next();

  float low, high, step_size, gamma;
  unsigned position = 0;
};

}  // namespace detail

/// Stochastic gradient descent: w -= η g, where η is the learning rate.
struct SimpleSGDTrainer : detail::DeviceTrainer {
  /// `rate` is η.
  explicit SimpleSGDTrainer(ParameterCollection& collection, real rate = 0.1F)
      : DeviceTrainer(collection, rate) {
    checked_step(1);
  }

 protected:
  detail::UpdateStep rule_at(uint64_t steps) const override;
  Settings settings() override { return {"SimpleSGDTrainer"}; }
};

/// SGD whose rate goes up and down in a triangle (Smith, 2017). The last argument has no effect.
struct CyclicalSGDTrainer : detail::DeviceTrainer {
  /// The rate rises for `step_size` updates, and its peak shrinks by `gamma` at each update.
  explicit CyclicalSGDTrainer(ParameterCollection& collection, float rate_min = 0.01F,
                              float rate_max = 0.1F, float step_size = 2000, float gamma = 1,
                              float /*edecay*/ = 0)
      : DeviceTrainer(collection, rate_min), cycle(rate_min, rate_max, step_size, gamma) {}
  /// Updates the weights, and then moves `learning_rate` along its cycle, if it has one.
  void update() override;
  using Trainer::update;

 protected:
  detail::UpdateStep rule_at(uint64_t steps) const override;
  Settings settings() override;

  detail::CyclicalRate cycle;
};

/// SGD with momentum μ: v = μ v - η g, and then w += v.
struct MomentumSGDTrainer : detail::DeviceTrainer {
  /// `rate` is η, and `mom` is μ.
  explicit MomentumSGDTrainer(ParameterCollection& collection, real rate = 0.01F, real mom = 0.9F)
      : DeviceTrainer(collection, rate), momentum(mom) {
    checked_step(1);
  }

  /// The velocities of the parameters, and of the tables.
  std::vector<ShadowParameters> vp;
  std::vector<ShadowLookupParameters> vlp;

 protected:
  detail::UpdateStep rule_at(uint64_t steps) const override;
  Moments moments() override { return {{{&vp, &vlp}}}; }
  Settings settings() override { return {"MomentumSGDTrainer", {&momentum}}; }

  real momentum;
};

/// Adagrad: divides the rate by the root of the sum of all squared gradients (Duchi et al., 2011).
struct AdagradTrainer : detail::DeviceTrainer {
  /// `eps` is added to the sum before its root is taken.
  explicit AdagradTrainer(ParameterCollection& collection, real rate = 0.1F, real eps = 1e-20F)
      : DeviceTrainer(collection, rate), epsilon(eps) {
    checked_step(1);
  }

 protected:
  detail::UpdateStep rule_at(uint64_t steps) const override;
  Moments moments() override { return {{{&vp, &vlp}}}; }
  Settings settings() override { return {"AdagradTrainer", {&epsilon}}; }

  real epsilon;
  std::vector<ShadowParameters> vp;
  std::vector<ShadowLookupParameters> vlp;
};

/// Adadelta: takes its rate from the sizes of recent steps and gradients (Zeiler, 2012), and so
/// ignores `learning_rate`.
struct AdadeltaTrainer : detail::DeviceTrainer {
  /// Each step keeps the share `decay_rate` of both running means.
  explicit AdadeltaTrainer(ParameterCollection& collection, real eps = 1e-6F,
                           real decay_rate = 0.95F)
      : DeviceTrainer(collection, 1), epsilon(eps), rho(decay_rate) {
    checked_step(1);
  }

 protected:
  detail::UpdateStep rule_at(uint64_t steps) const override;
  Moments moments() override { return {{{&hg, &hlg}, {&hd, &hld}}}; }
  Settings settings() override { return {"AdadeltaTrainer", {&epsilon, &rho}}; }

  real epsilon, rho;
  std::vector<ShadowParameters> hg, hd;
  std::vector<ShadowLookupParameters> hlg, hld;
};

/// RMSProp: divides the rate by the root of a running mean of squared gradients.
struct RMSPropTrainer : detail::DeviceTrainer {
  /// Each step keeps the share `decay_rate` of the running mean.
  explicit RMSPropTrainer(ParameterCollection& collection, real rate = 0.1F, real eps = 1e-20F,
                          real decay_rate = 0.95F)
      : DeviceTrainer(collection, rate), epsilon(eps), rho(decay_rate) {
    checked_step(1);
  }

 protected:
  detail::UpdateStep rule_at(uint64_t steps) const override;
  Moments moments() override { return {{{&hmsg, &hlmsg}}}; }
  Settings settings() override { return {"RMSPropTrainer", {&epsilon, &rho}}; }

  real epsilon, rho;
  std::vector<ShadowParameters> hmsg;
  std::vector<ShadowLookupParameters> hlmsg;
};

/// Adam: RMSProp with momentum and a correction for each parameter's first steps (Kingma and Ba,
/// 2015).
struct AdamTrainer : detail::DeviceTrainer {
  /// Each step keeps the share `beta1` of the mean gradient, and `beta2` of the mean square.
  explicit AdamTrainer(ParameterCollection& collection, float rate = 0.001F, float beta1 = 0.9F,
                       float beta2 = 0.999F, float eps = 1e-8F)
      : DeviceTrainer(collection, rate), beta_1(beta1), beta_2(beta2), epsilon(eps) {
    checked_step(1);
  }

 protected:
  detail::UpdateStep rule_at(uint64_t steps) const override;
  Moments moments() override { return {{{&m, &lm}, {&v, &lv}}}; }
  Settings settings() override { return {"AdamTrainer", {&beta_1, &beta_2, &epsilon}}; }

  float beta_1, beta_2, epsilon;
  std::vector<ShadowParameters> m, v;
  std::vector<ShadowLookupParameters> lm, lv;
};

/// AMSGrad: Adam that divides by the largest mean square so far (Reddi et al., 2018).
struct AmsgradTrainer : AdamTrainer {
  /// The settings are those of AdamTrainer.
  explicit AmsgradTrainer(ParameterCollection& collection, float rate = 0.001F, float beta1 = 0.9F,
                          float beta2 = 0.999F, float eps = 1e-8F)
      : AdamTrainer(collection, rate, beta1, beta2, eps) {}

 protected:
  detail::UpdateStep rule_at(uint64_t steps) const override;
  Moments moments() override { return {{{&m, &lm}, {&v, &lv}, {&vhat, &lvhat}}}; }
  Settings settings() override { return {"AmsgradTrainer", {&beta_1, &beta_2, &epsilon}}; }

  std::vector<ShadowParameters> vhat;
  std::vector<ShadowLookupParameters> lvhat;
};

/// AdamW: Adam that first multiplies the weights by 1 - η * weight_decay (Loshchilov and Hutter,
/// 2019).
struct AdamWTrainer : AdamTrainer {
  /// `decay` is the weight decay, and the other settings are those of AdamTrainer.
  explicit AdamWTrainer(ParameterCollection& collection, float rate = 0.001F, float beta1 = 0.9F,
                        float beta2 = 0.999F, float eps = 1e-8F, float decay = 0.01F)
      : AdamTrainer(collection, rate, beta1, beta2, eps), weight_decay(decay) {
    checked_step(1);
  }

  /// The share of each weight that a step at a rate of 1 would take away.
  float weight_decay;

 protected:
  detail::UpdateStep rule_at(uint64_t steps) const override;
  Settings settings() override {
    return {"AdamWTrainer", {&beta_1, &beta_2, &epsilon, &weight_decay}};
  }
};

/// Exponentiated gradient (Kivinen and Warmuth, 1997): a momentum step on log w, after which each
/// parameter, and each row of a table, sums to 1. The weights must be positive. The last argument
/// has no effect.
struct EGTrainer : detail::DeviceTrainer {
  /// `mom` is the momentum.
  explicit EGTrainer(ParameterCollection& collection, real rate = 0.1F, real mom = 0.9F,
                     real /*ne*/ = 0)
      : DeviceTrainer(collection, rate), momentum(mom) {
    checked_step(1);
  }
  /// From the next update on, sets the rate as CyclicalSGDTrainer does.
  void enableCyclicalLR(float rate_min = 0.01F, float rate_max = 0.1F, float step_size = 2000,
                        float gamma = 0);
  /// Updates the weights, and then moves `learning_rate` along its cycle, if it has one.
  void update() override;
  using Trainer::update;

 protected:
  detail::UpdateStep rule_at(uint64_t steps) const override;
  void check_update(const Trainables& trainables, double norm) override;
  void update_rule(real gscale, const std::vector<Tensor*>& values) override;
  void update_lookup_params(real gscale, size_t idx) override;
  using Trainer::update_lookup_params;
  Moments moments() override { return {{{&hp, &hlp}}}; }
  Settings settings() override;

  real momentum;
  std::vector<ShadowParameters> hp;
  std::vector<ShadowLookupParameters> hlp;
  detail::CyclicalRate cycle{0, 0, 1, 0};
  unsigned is_cyclical = 0;
};

}  // namespace dynet
