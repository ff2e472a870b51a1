#include "dynet_lite/evolution/cma_rules.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dynet::detail {
namespace {

/// Positive for the better half and negative for the worse.
double raw_weight(size_t place, size_t count) {
  return std::log((count + 1.0) / (2.0 * (place + 1)));
}

/// The sizes of the raw weights of one sign.
struct Half {
  void add(double size) {
    sum += size;
    squares += size * size;
  }
  double mass() const { return sum * sum / squares; }

  double sum = 0;
  double squares = 0;
};

}  // namespace

void CmaRules::start(size_t size, bool diagonal) {
  diagonal_ = diagonal;
  noise_path_.assign(size, 0);
  step_path.assign(size, 0);
}

void CmaRules::weigh(const RankedFitness& results) {
  const double n = step_path.size();
  const size_t count = results.count();
  Half better;
  Half worse;
  for (size_t place = 0; place < count; ++place) {
    const double weight = raw_weight(place, count);
    (weight > 0 ? better : worse).add(std::abs(weight));
  }
  mass_ = better.mass();

  const double boost = diagonal_ ? (n + 2) / 3 : 1;
  rank_one_rate = std::min(1.0, boost * 2 / ((n + 1.3) * (n + 1.3) + mass_));
  rank_mu_rate = std::min(1 - rank_one_rate,
                          boost * 2 * (mass_ - 1.75 + 1 / mass_) / ((n + 2) * (n + 2) + mass_));
  // The last bound keeps the covariance positive definite.
  const double negative_total =
      diagonal_ ? 0
                : std::min({1 + rank_one_rate / rank_mu_rate, 1 + 2 * worse.mass() / (mass_ + 2),
                            (1 - rank_one_rate - rank_mu_rate) / (n * rank_mu_rate)});

  const auto weight_at = [&](size_t place, double total_of_worse) {
    const double weight = raw_weight(place, count);
    return static_cast<float>(weight > 0 ? weight / better.sum
                                         : weight * total_of_worse / worse.sum);
  };
  const auto shape = [&](double total_of_worse, std::vector<float>& weights) {
    const auto by_place = [&](Span<double> /*fitness*/, float* out) {
      for (size_t place = 0; place < count; ++place) out[place] = weight_at(place, total_of_worse);
    };
    results.shape(by_place, weights);
  };
  shape(0, mean_weights);
  shape(negative_total, covariance_weights);

  // Ties spread the weights over more members, whose mean is shorter. The paths must make up for
  // that, or it would pass for a sign that the steps are too long.
  Half apart;
  Half shared;
  for (size_t place = 0; place < count; ++place) {
    apart.add(weight_at(place, 0));
    shared.add(mean_weights[results.order()[place]]);
  }
  path_mass_ = mass_ * (apart.squares / shared.squares);
}

void CmaRules::advance(const float* mean_noise, const float* mean_step) {
  const double n = step_path.size();
  const double noise_rate = (mass_ + 2) / (n + mass_ + 3);
  const double noise_gain = std::sqrt(noise_rate * (2 - noise_rate) * path_mass_);
  double square = 0;
  for (size_t i = 0; i < noise_path_.size(); ++i) {
    noise_path_[i] = (1 - noise_rate) * noise_path_[i] + noise_gain * mean_noise[i];
    square += noise_path_[i] * noise_path_[i];
  }
  const double expected_length = std::sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n));
  const double length = std::sqrt(square) / expected_length;
  const double damping = 1 + 2 * std::max(0.0, std::sqrt((mass_ - 1) / (n + 1)) - 1) + noise_rate;
  step_size *= std::exp(std::min(1.0, noise_rate / damping * (length - 1)));

  // While the step size is far too small, the path would stretch the covariance instead.
  const double warm_up = std::sqrt(1 - std::pow(1 - noise_rate, 2.0 * ++generations_));
  const bool stalled = length / warm_up >= 1.4 + 2 / (n + 1);
  const double step_rate = diagonal_
                               ? (1 + 1 / n + mass_ / n) / (std::sqrt(n) + 1 / n + 2 * mass_ / n)
                               : (4 + mass_ / n) / (n + 4 + 2 * mass_ / n);
  const double renewed = step_rate * (2 - step_rate);
  const double step_gain = stalled ? 0 : std::sqrt(renewed * path_mass_);
  for (size_t i = 0; i < step_path.size(); ++i) {
    step_path[i] = (1 - step_rate) * step_path[i] + step_gain * mean_step[i];
  }

  const double weight_sum =
      std::accumulate(covariance_weights.begin(), covariance_weights.end(), 0.0);
  retained =
      std::max(0.0, 1 - rank_one_rate * (stalled ? 1 - renewed : 1) - rank_mu_rate * weight_sum);
}

}  // namespace dynet::detail
