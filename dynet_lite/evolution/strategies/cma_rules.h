#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dynet_lite/evolution/strategies/shaping.h"
#include "dynet_lite/train/state_archive.h"

namespace dynet::detail {

/// What the two forms of CMA-ES share: the weights and rates of Hansen's tutorial, and cumulative
/// step-size adaptation. The rates follow the number of members that have a result.
class CmaRules {
 public:
  /// A `diagonal` covariance learns (size + 2) / 3 times as fast, and has no negative weights.
  void start(size_t size, bool diagonal);
  /// Sets the recombination weights and the learning rates for these results.
  void set_weights(const RankedFitness& results);
  /// Updates both evolution paths and the step size, given the weighted mean of the noise and that
  /// of the steps drawn from the covariance.
  void update_paths(const float* mean_noise, const float* mean_step);
  void transfer_state(StateArchive& archive) {
    archive(generations_, step_size, sigma_path_, covariance_path);
  }

  /// One a member. Those of the mean are positive and sum to 1.
  std::vector<float> mean_weights, covariance_weights;
  double rank_one_rate = 0;
  double rank_mu_rate = 0;
  /// The share of the old covariance that stays, after update_paths.
  double covariance_decay = 1;
  /// Relative to the schedule's sigma.
  double step_size = 1;
  std::vector<double> covariance_path;

 private:
  bool diagonal_ = false;
  /// The variance effective selection mass: if no members tie, and with the ties that there are.
  double mu_eff_ = 1;
  double tied_mu_eff_ = 1;
  uint64_t generations_ = 0;
  std::vector<double> sigma_path_;
};

}  // namespace dynet::detail
