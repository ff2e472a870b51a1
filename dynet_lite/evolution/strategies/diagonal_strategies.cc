// PGPE, SNES and sep-CMA-ES, which learn a sigma for each weight.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/strategies/cma_rules.h"
#include "dynet_lite/evolution/strategies/strategies.h"
#include "dynet_lite/evolution/strategies/vector_ops.h"

namespace dynet {
namespace {

using detail::l1_norm;
using detail::multiply_vectors;
using detail::require;

/// A strategy whose directions are the noise times a scale for each weight.
class DiagonalStrategy : public Strategy {
 public:
  void start(size_t weights, size_t /*population*/) override {
    scales_.assign(weights, 1.F);
    noise_sum_.resize(weights);
    square_sum_.resize(weights);
  }

  Span<float> noise_scales() const final { return scales_; }
  void transfer_state(StateArchive& archive) override { archive(scales_); }

 protected:
  /// Moves the weights by the weighted sum of the members' offsets, which uses up noise_sum_.
  void move_mean(Generation& generation) {
    multiply_vectors(noise_sum_.data(), scales_.data(), scales_.size());
    detail::scale_vector(noise_sum_.data(), noise_sum_.size(), generation.sigma());
    generation.move(noise_sum_);
  }

  /// Each weight's sigma, over that of the schedule.
  std::vector<float> scales_;
  /// For Generation::sum_noise.
  std::vector<float> noise_sum_, square_sum_;
};

class Pgpe : public DiagonalStrategy {
 public:
  explicit Pgpe(const PgpeSettings& settings) : settings_(settings) {}

  StrategyTraits traits() const override { return {.name = "pgpe", .shaping = centered_ranks}; }

  void learn(Generation& generation) override {
    // The difference within a pair moves the mean, and the pair's sum the sigmas.
    const Span<float> utilities = generation.utilities();
    const float per_member = 1.F / generation.results().count();
    const Span<float> differences = generation.advantages(per_member * generation.sigma());
    sums_.resize(differences.size());
    float total = 0;
    for (size_t d = 0; d < sums_.size(); ++d) {
      sums_[d] = per_member * (utilities[2 * d] + utilities[2 * d + 1]);
      total += sums_[d];
    }
    generation.sum_noise(differences, noise_sum_.data(), sums_, square_sum_.data());
    multiply_vectors(noise_sum_.data(), scales_.data(), noise_sum_.size());
    generation.ascend(noise_sum_);

    const float limit = settings_.max_sigma_change;
    for (size_t i = 0; i < scales_.size(); ++i) {
      const float change = settings_.sigma_rate * (square_sum_[i] - total);
      scales_[i] *= 1 + std::clamp(change, -limit, limit);
    }
  }

 private:
  PgpeSettings settings_;
  std::vector<float> sums_;
};

class Snes : public DiagonalStrategy {
 public:
  StrategyTraits traits() const override {
    return {.name = "snes", .mirrored = false, .yields_gradient = false, .shaping = log_ranks};
  }

  void learn(Generation& generation) override {
    const Span<float> utilities = rescaled_utilities(generation);
    generation.sum_noise(utilities, noise_sum_.data(), utilities, square_sum_.data());
    move_mean(generation);

    const double n = scales_.size();
    const float rate = (3 + std::log(n)) / (5 * std::sqrt(n));
    const float total = std::accumulate(utilities.begin(), utilities.end(), 0.F);
    for (size_t i = 0; i < scales_.size(); ++i) {
      scales_[i] *= std::exp(rate / 2 * (square_sum_[i] - total));
    }
  }

 private:
  /// The rates suit the L1 norm of log_ranks. With a larger shaping the search would diverge.
  Span<float> rescaled_utilities(const Generation& generation) {
    const Span<float> given = generation.utilities();
    generation.results().shape(log_ranks, utilities_);
    const double norm = l1_norm(given);
    const double scale = norm > 0 ? l1_norm(utilities_) / norm : 0;
    for (size_t i = 0; i < given.size(); ++i) utilities_[i] = scale * given[i];
    return utilities_;
  }

  std::vector<float> utilities_;
};

class SepCmaEs : public DiagonalStrategy {
 public:
  StrategyTraits traits() const override {
    return {.name = "sep_cma_es", .mirrored = false, .yields_gradient = false};
  }

  void start(size_t weights, size_t population) override {
    DiagonalStrategy::start(weights, population);
    rules_.start(weights, true);
    variances_.assign(weights, 1);
    mean_step_.resize(weights);
  }

  void learn(Generation& generation) override {
    rules_.set_weights(generation.results());
    generation.sum_noise(rules_.mean_weights, noise_sum_.data(), rules_.covariance_weights,
                         square_sum_.data());
    for (size_t i = 0; i < scales_.size(); ++i) {
      mean_step_[i] = noise_sum_[i] * std::sqrt(variances_[i]);
    }
    rules_.update_paths(noise_sum_.data(), mean_step_.data());
    move_mean(generation);

    for (size_t i = 0; i < scales_.size(); ++i) {
      variances_[i] =
          variances_[i] * (rules_.covariance_decay + rules_.rank_mu_rate * square_sum_[i]) +
          rules_.rank_one_rate * rules_.covariance_path[i] * rules_.covariance_path[i];
      scales_[i] = rules_.step_size * std::sqrt(variances_[i]);
    }
  }

  void transfer_state(StateArchive& archive) override {
    archive(scales_, variances_);
    rules_.transfer_state(archive);
  }

 private:
  detail::CmaRules rules_;
  std::vector<double> variances_;
  std::vector<float> mean_step_;
};

}  // namespace

StrategyFactory pgpe(const PgpeSettings& settings) {
  require(std::isfinite(settings.sigma_rate) && settings.sigma_rate >= 0, "pgpe: sigma_rate is ",
          settings.sigma_rate, "; use a finite number, 0 or more");
  require(settings.max_sigma_change >= 0 && settings.max_sigma_change < 1,
          "pgpe: max_sigma_change is ", settings.max_sigma_change, "; use 0 or more, below 1");
  return strategy_of<Pgpe>(settings);
}

StrategyFactory snes() { return strategy_of<Snes>(); }
StrategyFactory sep_cma_es() { return strategy_of<SepCmaEs>(); }

}  // namespace dynet
