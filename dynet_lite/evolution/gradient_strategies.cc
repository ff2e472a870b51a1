// The strategies that hand a gradient to a Trainer.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/diagonal_strategy.h"
#include "dynet_lite/evolution/strategies.h"
#include "dynet_lite/evolution/vector_ops.h"

namespace dynet {
namespace {

using detail::require;

/// For each direction, `scale` times its advantage.
void weigh_directions(const Generation& generation, float scale, std::vector<float>& factors) {
  factors.resize(generation.directions());
  for (size_t d = 0; d < factors.size(); ++d) factors[d] = scale * generation.advantage(d);
}

/// With raw fitness, this scale makes the estimate the gradient of the smoothed objective.
float gradient_scale(const Generation& generation) {
  return 1 / (generation.results().count() * generation.sigma());
}

class OpenAiEs : public Strategy {
 public:
  explicit OpenAiEs(const OpenAiSettings& settings) : settings_(settings) {}

  StrategyTraits traits() const override {
    return {.name = "openai_es",
            .mirrored = settings_.mirrored,
            .plain_noise = true,
            .shaping = centered_ranks};
  }

  void learn(Generation& generation) override {
    weigh_directions(generation, gradient_scale(generation), factors_);
    generation.ascend_along(factors_);
  }

 private:
  OpenAiSettings settings_;
  std::vector<float> factors_;
};

class Ars : public Strategy {
 public:
  explicit Ars(const ArsSettings& settings) : best_pairs_(settings.best_pairs) {}

  StrategyTraits traits() const override { return {.name = "ars", .plain_noise = true}; }

  void start(size_t /*weights*/, size_t population) override {
    const size_t pairs = population / 2;
    require(best_pairs_ <= pairs, "ars: best_pairs is ", best_pairs_, ", but a population of ",
            population, " has ", pairs, " pairs; use at most that");
    if (best_pairs_ == 0) best_pairs_ = (pairs + 1) / 2;
    merits_.resize(pairs);
    present_.resize(pairs);
    rewards_.reserve(population);
    weights_.reserve(population);
  }

  void learn(Generation& generation) override {
    const RankedFitness& results = generation.results();
    share_out_places(results);
    rewards_.clear();
    weights_.clear();
    double pairs = 0;
    for (size_t pair = 0; pair < shares_.size(); ++pair) {
      if (shares_[pair] == 0) continue;
      rewards_.insert(rewards_.end(), {results.fitness(2 * pair), results.fitness(2 * pair + 1)});
      weights_.insert(weights_.end(), 2, shares_[pair]);
      pairs += shares_[pair];
    }

    const detail::FitnessMoments moments(rewards_, weights_);
    factors_.assign(shares_.size(), 0.F);
    for (size_t pair = 0; pair < shares_.size(); ++pair) {
      if (shares_[pair] == 0) continue;
      const double difference = moments.z_score(results.fitness(2 * pair)) -
                                moments.z_score(results.fitness(2 * pair + 1));
      factors_[pair] = shares_[pair] * difference / pairs;
    }
    generation.ascend_along(factors_);
  }

 private:
  /// Gives each of the best pairs a share of 1. Those that tie for the last places split them.
  void share_out_places(const RankedFitness& results) {
    // A pair is as good as its better member.
    std::ranges::fill(present_, 0);
    for (const unsigned member : results.order()) {
      if (std::exchange(present_[member / 2], 1) == 0)
        merits_[member / 2] = results.fitness(member);
    }
    ranked_pairs_.assign(merits_, present_);
    const auto best_only = [&](Span<double> best_first, float* shares) {
      for (size_t place = 0; place < best_first.size(); ++place)
        shares[place] = place < best_pairs_;
    };
    ranked_pairs_.shape(best_only, shares_);
  }

  size_t best_pairs_;
  /// One a pair.
  std::vector<double> merits_;
  std::vector<uint8_t> present_;
  std::vector<float> shares_, factors_;
  RankedFitness ranked_pairs_;
  /// One for each member of a pair that has a share.
  std::vector<double> rewards_;
  std::vector<float> weights_;
};

class Pgpe : public detail::DiagonalStrategy {
 public:
  explicit Pgpe(const PgpeSettings& settings) : settings_(settings) {}

  StrategyTraits traits() const override { return {.name = "pgpe", .shaping = centered_ranks}; }

  void learn(Generation& generation) override {
    // The difference within a pair moves the mean, and the pair's sum the spread.
    const Span<float> utilities = generation.utilities();
    const float per_member = 1.F / generation.results().count();
    weigh_directions(generation, per_member * generation.sigma(), differences_);
    sums_.resize(differences_.size());
    float total = 0;
    for (size_t d = 0; d < sums_.size(); ++d) {
      sums_[d] = per_member * (utilities[2 * d] + utilities[2 * d + 1]);
      total += sums_[d];
    }
    generation.sum_noise(differences_, noise_sum_.data(), sums_, square_sum_.data());
    detail::multiply_vectors(noise_sum_.data(), scales_.data(), noise_sum_.size());
    generation.ascend(noise_sum_);

    const float limit = settings_.max_sigma_change;
    for (size_t i = 0; i < scales_.size(); ++i) {
      const float change = settings_.sigma_rate * (square_sum_[i] - total);
      scales_[i] *= 1 + std::clamp(change, -limit, limit);
    }
  }

 private:
  PgpeSettings settings_;
  std::vector<float> differences_, sums_;
};

constexpr unsigned kMaxSubspace = 64;

/// Directions are those of Maheswaranathan et al. times sqrt(weights), so that sigma is the typical
/// change of one weight, as in the other strategies.
class GuidedEs : public Strategy {
 public:
  explicit GuidedEs(const GuidedSettings& settings) : settings_(settings) {}

  StrategyTraits traits() const override {
    return {.name = "guided_es", .shaping = centered_ranks, .extra_noise = settings_.subspace};
  }

  void start(size_t weights, size_t /*population*/) override {
    size_ = weights;
    guides_.assign(weights * settings_.subspace, 0.F);
    basis_.resize(guides_.size());
  }

  void prepare(Generation& generation) override {
    float* guide = basis_.data();
    generation.take_gradient(guide);
    // In double, where the square of any float fits.
    double square = 0;
    for (size_t i = 0; i < size_; ++i) square += double{guide[i]} * guide[i];
    if (square > 0 && std::isfinite(square)) {
      const double scale = 1 / std::sqrt(square);
      float* oldest = guides_.data() + guides_seen_++ % settings_.subspace * size_;
      for (size_t i = 0; i < size_; ++i) oldest[i] = guide[i] * scale;
    }
    orthonormalize();
  }

  void direction(const Generation& generation, size_t index, uint64_t first, size_t count,
                 float* out) const override {
    generation.noise(index, first, count, out);
    if (rank_ == 0) return;
    float along[kMaxSubspace];
    generation.noise(index, size_, rank_, along);
    const float scale = std::sqrt((1 - settings_.alpha) * size_ / rank_);
    for (size_t i = 0; i < rank_; ++i) along[i] *= scale;
    detail::scale_vector(out, count, std::sqrt(settings_.alpha));
    detail::add_columns(out, count, basis_.data() + first, size_, along, rank_);
  }

  void learn(Generation& generation) override {
    weigh_directions(generation, gradient_scale(generation) * settings_.beta / size_, factors_);
    generation.ascend_along(factors_);
  }

  void transfer_state(StateArchive& archive) override { archive(guides_seen_, guides_); }

 private:
  /// Gram-Schmidt, leaving out each guide that the earlier ones nearly span.
  void orthonormalize() {
    constexpr double kLeastSquare = 1e-6;
    rank_ = 0;
    for (size_t i = 0; i < std::min<size_t>(guides_seen_, settings_.subspace); ++i) {
      float* fresh = basis_.data() + rank_ * size_;
      std::copy_n(guides_.data() + i * size_, size_, fresh);
      for (const float* known = basis_.data(); known != fresh; known += size_) {
        detail::add_scaled(fresh, known, size_, -detail::dot(fresh, known, size_));
      }
      const double square = detail::dot(fresh, fresh, size_);
      if (square < kLeastSquare) continue;
      detail::scale_vector(fresh, size_, 1 / std::sqrt(square));
      ++rank_;
    }
  }

  GuidedSettings settings_;
  size_t size_ = 0;
  uint64_t guides_seen_ = 0;
  /// A ring of the latest gradients, at unit length.
  std::vector<float> guides_;
  std::vector<float> basis_;
  size_t rank_ = 0;
  std::vector<float> factors_;
};

}  // namespace

StrategyFactory openai_es(const OpenAiSettings& settings) {
  return strategy_of<OpenAiEs>(settings);
}

StrategyFactory ars(const ArsSettings& settings) { return strategy_of<Ars>(settings); }

StrategyFactory pgpe(const PgpeSettings& settings) {
  require(std::isfinite(settings.sigma_rate) && settings.sigma_rate >= 0, "pgpe: sigma_rate is ",
          settings.sigma_rate, "; use a finite number, 0 or more");
  require(settings.max_sigma_change >= 0 && settings.max_sigma_change < 1,
          "pgpe: max_sigma_change is ", settings.max_sigma_change, "; use 0 or more, below 1");
  return strategy_of<Pgpe>(settings);
}

StrategyFactory guided_es(const GuidedSettings& settings) {
  require(settings.subspace >= 1 && settings.subspace <= kMaxSubspace, "guided_es: subspace is ",
          settings.subspace, "; use 1 to ", kMaxSubspace);
  require(settings.alpha >= 0 && settings.alpha <= 1, "guided_es: alpha is ", settings.alpha,
          "; use 0 to 1");
  require(std::isfinite(settings.beta) && settings.beta > 0, "guided_es: beta is ", settings.beta,
          "; use a finite number above 0");
  return strategy_of<GuidedEs>(settings);
}

}  // namespace dynet
