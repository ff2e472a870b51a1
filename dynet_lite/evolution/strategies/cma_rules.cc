#include "dynet_lite/evolution/strategies/cma_rules.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dynet::detail {
namespace {

/// Positive for the better half and negative for the worse.
double raw_weight(size_t rank, size_t count) {
  return std::log((count + 1.0) / (2.0 * (rank + 1)));
}

/// Over the magnitudes of the recombination weights of one sign.
struct WeightSums {
  void add(double weight) {
    sum += weight;
    squares += weight * weight;
  }
  double mu_eff() const { return sum * sum / squares; }

  double sum = 0;
  double squares = 0;
};

}  // namespace

void CmaRules::start(size_t size, bool diagonal) {
  diagonal_ = diagonal;
  sigma_path_.assign(size, 0);
  covariance_path.assign(size, 0);
}

void CmaRules::set_weights(const RankedFitness& results) {
  const double n = covariance_path.size();
  const size_t count = results.count();
  WeightSums better;
  WeightSums worse;
  for (size_t rank = 0; rank < count; ++rank) {
    const double weight = raw_weight(rank, count);
    (weight > 0 ? better : worse).add(std::abs(weight));
  }
  mu_eff_ = better.mu_eff();

  const double boost = diagonal_ ? (n + 2) / 3 : 1;
  rank_one_rate = std::min(1.0, boost * 2 / ((n + 1.3) * (n + 1.3) + mu_eff_));
  rank_mu_rate = std::min(1 - rank_one_rate, boost * 2 * (mu_eff_ - 1.75 + 1 / mu_eff_) /
                                                 ((n + 2) * (n + 2) + mu_eff_));
  // The last bound keeps the covariance positive definite.
  const double negative_total =
      diagonal_
          ? 0
          : std::min({1 + rank_one_rate / rank_mu_rate, 1 + 2 * worse.mu_eff() / (mu_eff_ + 2),
                      (1 - rank_one_rate - rank_mu_rate) / (n * rank_mu_rate)});

  const auto weight_at = [&](size_t rank, double total_of_worse) {
    const double weight = raw_weight(rank, count);
    return static_cast<float>(weight > 0 ? weight / better.sum
                                         : weight * total_of_worse / worse.sum);
  };
  const auto shape = [&](double total_of_worse, std::vector<float>& weights) {
    const auto by_rank = [&](Span<double> /*fitness*/, float* out) {
      for (size_t rank = 0; rank < count; ++rank) out[rank] = weight_at(rank, total_of_worse);
    };
    results.shape(by_rank, weights);
  };
  shape(0, mean_weights);
  shape(negative_total, covariance_weights);

  // Ties spread the weights over more members, whose mean is shorter. The paths must make up for
  // that, or it would pass for a sign that the steps are too long.
  WeightSums untied;
  WeightSums tied;
  for (size_t rank = 0; rank < count; ++rank) {
    untied.add(weight_at(rank, 0));
    tied.add(mean_weights[results.order()[rank]]);
  }
  tied_mu_eff_ = mu_eff_ * (untied.squares / tied.squares);
}

void CmaRules::update_paths(const float* mean_noise, const float* mean_step) {
  const double n = covariance_path.size();
  const double c_sigma = (mu_eff_ + 2) / (n + mu_eff_ + 3);
  const double sigma_gain = std::sqrt(c_sigma * (2 - c_sigma) * tied_mu_eff_);
  double square = 0;
  for (size_t i = 0; i < sigma_path_.size(); ++i) {
    sigma_path_[i] = (1 - c_sigma) * sigma_path_[i] + sigma_gain * mean_noise[i];
    square += sigma_path_[i] * sigma_path_[i];
  }
  const double expected_length = std::sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n));
  const double length = std::sqrt(square) / expected_length;
  const double damping = 1 + 2 * std::max(0.0, std::sqrt((mu_eff_ - 1) / (n + 1)) - 1) + c_sigma;
  step_size *= std::exp(std::min(1.0, c_sigma / damping * (length - 1)));

  // While the step size is far too small, the path would stretch the covariance instead.
  const double warm_up = std::sqrt(1 - std::pow(1 - c_sigma, 2.0 * ++generations_));
  const bool stalled = length / warm_up >= 1.4 + 2 / (n + 1);
  const double c_c = diagonal_
                         ? (1 + 1 / n + mu_eff_ / n) / (std::sqrt(n) + 1 / n + 2 * mu_eff_ / n)
                         : (4 + mu_eff_ / n) / (n + 4 + 2 * mu_eff_ / n);
  const double c_c_variance = c_c * (2 - c_c);
  const double covariance_gain = stalled ? 0 : std::sqrt(c_c_variance * tied_mu_eff_);
  for (size_t i = 0; i < covariance_path.size(); ++i) {
    covariance_path[i] = (1 - c_c) * covariance_path[i] + covariance_gain * mean_step[i];
  }

  const double weight_sum =
      std::accumulate(covariance_weights.begin(), covariance_weights.end(), 0.0);
  covariance_decay = std::max(
      0.0, 1 - rank_one_rate * (stalled ? 1 - c_c_variance : 1) - rank_mu_rate * weight_sum);
}

}  // namespace dynet::detail
