// The strategies that move the weights themselves, and learn a spread for each.

#include <cmath>
#include <numeric>
#include <vector>

#include "dynet_lite/evolution/cma_rules.h"
#include "dynet_lite/evolution/diagonal_strategy.h"
#include "dynet_lite/evolution/strategies.h"

namespace dynet {
namespace {

using detail::DiagonalStrategy;
using detail::sum_of_sizes;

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
  /// The rates suit the size of log_ranks. With a larger shaping the search would diverge.
  Span<float> rescaled_utilities(const Generation& generation) {
    const Span<float> given = generation.utilities();
    generation.results().shape(log_ranks, utilities_);
    const double size = sum_of_sizes(given);
    const double scale = size > 0 ? sum_of_sizes(utilities_) / size : 0;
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
    rules_.weigh(generation.results());
    generation.sum_noise(rules_.mean_weights, noise_sum_.data(), rules_.covariance_weights,
                         square_sum_.data());
    for (size_t i = 0; i < scales_.size(); ++i) {
      mean_step_[i] = noise_sum_[i] * std::sqrt(variances_[i]);
    }
    rules_.advance(noise_sum_.data(), mean_step_.data());
    move_mean(generation);

    for (size_t i = 0; i < scales_.size(); ++i) {
      variances_[i] = variances_[i] * (rules_.retained + rules_.rank_mu_rate * square_sum_[i]) +
                      rules_.rank_one_rate * rules_.step_path[i] * rules_.step_path[i];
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

StrategyFactory snes() { return strategy_of<Snes>(); }
StrategyFactory sep_cma_es() { return strategy_of<SepCmaEs>(); }

}  // namespace dynet
