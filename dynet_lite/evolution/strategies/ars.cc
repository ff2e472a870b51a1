// Augmented random search (arXiv 1803.07055).

#include <algorithm>
#include <vector>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/strategies/strategies.h"

namespace dynet {
namespace {

class Ars : public Strategy {
 public:
  explicit Ars(const ArsSettings& settings) : best_pairs_(settings.best_pairs) {}

  StrategyTraits traits() const override { return {.name = "ars", .plain_noise = true}; }

  void start(size_t /*weights*/, size_t population) override {
    const size_t pairs = population / 2;
    detail::require(best_pairs_ <= pairs, "ars: best_pairs is ", best_pairs_,
                    ", but a population of ", population, " has ", pairs,
                    " pairs; use at most that");
    if (best_pairs_ == 0) best_pairs_ = (pairs + 1) / 2;
    pair_rewards_.resize(pairs);
    present_.resize(pairs);
    rewards_.reserve(population);
    weights_.reserve(population);
  }

  void learn(Generation& generation) override {
    const RankedFitness& results = generation.results();
    select_best_pairs(results);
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
  /// Gives each of the best pairs a share of 1. Those that tie for the last ranks split them.
  void select_best_pairs(const RankedFitness& results) {
    // A pair is as good as its better member.
    for (size_t pair = 0; pair < present_.size(); ++pair) {
      present_[pair] = results.takes_part(2 * pair);
      pair_rewards_[pair] = std::max(results.fitness(2 * pair), results.fitness(2 * pair + 1));
    }
    ranked_pairs_.assign(pair_rewards_, present_);
    const auto best_only = [&](Span<double> best_first, float* shares) {
      for (size_t rank = 0; rank < best_first.size(); ++rank) shares[rank] = rank < best_pairs_;
    };
    ranked_pairs_.shape(best_only, shares_);
  }

  size_t best_pairs_;
  // One for each pair.
  std::vector<double> pair_rewards_;
  std::vector<uint8_t> present_;
  std::vector<float> shares_, factors_;
  RankedFitness ranked_pairs_;
  // One for each member of a pair that has a share.
  std::vector<double> rewards_;
  std::vector<float> weights_;
};

}  // namespace

StrategyFactory ars(const ArsSettings& settings) { return strategy_of<Ars>(settings); }

}  // namespace dynet
