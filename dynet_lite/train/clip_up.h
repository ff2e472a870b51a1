#pragma once

#include <vector>

#include "dynet_lite/train/trainer.h"

namespace dynet {

/// ClipUp: momentum on the gradient scaled to unit length, with a cap on the length of the velocity
/// (Toklu et al., 2020). Its settings are distances in weight space, whatever the scale of the
/// fitness.
struct ClipUpTrainer : Trainer {
  /// The learning rate starts at half of `speed_limit`.
  explicit ClipUpTrainer(ParameterCollection& collection, real speed_limit = 0.15F,
                         real mom = 0.9F);

  /// Sets the velocity to 0.
  void restart() override { zero_moments(); }
  using Trainer::restart;

  /// The longest step, and the share of the velocity that each update keeps.
  real max_speed;
  real momentum;

 protected:
  Moments moments() override { return {{{&velocities_, &table_velocities_}}}; }
  Settings settings() override { return {"ClipUpTrainer", {&max_speed, &momentum}}; }
  void check_update(const Trainables& /*trainables*/, double /*norm*/) override { check_ranges(); }
  void update_all(real gscale, const Trainables& trainables) override;

 private:
  void check_ranges() const;
  /// The norm of the gradient, which is first scaled if a float cannot hold its square.
  double gradient_norm(const Trainables& trainables);

  std::vector<ShadowParameters> velocities_;
  std::vector<ShadowLookupParameters> table_velocities_;
};

}  // namespace dynet
