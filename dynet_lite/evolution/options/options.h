#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "dynet_lite/evolution/samplers/column_sampler.h"
#include "dynet_lite/evolution/samplers/sampling.h"
#include "dynet_lite/evolution/strategies/strategies.h"

namespace dynet {

/// The sigma of a generation, given that of the options. Generations count from 0.
using SigmaSchedule = std::function<float(float sigma, uint64_t generation)>;

/// A schedule that multiplies sigma by `rate` each generation, down to `least`.
SigmaSchedule exponential_decay(float rate, float least = 0);
/// A schedule that takes sigma in a straight line to `last` over `generations`, and stays there.
SigmaSchedule linear_decay(uint64_t generations, float last);

/// The range in which a search keeps the weights. An end may be infinite.
struct Bounds {
  /// No bounds.
  Bounds() = default;
  /// One range for all weights.
  Bounds(float low, float high) : lower{low}, upper{high} {}
  /// A range for each weight, in the order of ESTrainer::weights_of.
  Bounds(std::vector<float> lows, std::vector<float> highs)
      : lower(std::move(lows)), upper(std::move(highs)) {}

  std::vector<float> lower, upper;
};

/// The settings of an ESTrainer.
struct ESOptions {
  /// The largest `population`.
  static constexpr unsigned kMaxPopulation = 1U << 24;

  /// Members a generation. 0 stands for 4 + 3 ln(weights), which suits SNES and CMA-ES.
  unsigned population = 128;
  /// The standard deviation of a weight's perturbation; for strategies that learn it, at the start.
  float sigma = 0.02F;
  /// If above 0, a matrix is perturbed by A * B' / sqrt(rank), where that takes fewer numbers.
  unsigned rank = 0;
  /// The update rule: one from strategies.h, or strategy_of<Yours>().
  StrategyFactory strategy = openai_es();
  /// Turns fitnesses into utilities. Null stands for the strategy's own.
  FitnessShaping shaping{};
  /// Changes sigma with the generation. Null keeps it constant.
  SigmaSchedule schedule{};
  /// The source of the noise. Null stands for GaussianSampling.
  std::shared_ptr<const SamplingMethod> sampler{};
  /// Which columns of each matrix are perturbed: in this search, in a generation, in a direction.
  ColumnFractions columns{};
  /// Whether dropout and noise nodes draw independently for each member.
  bool independent_noise = false;
  /// Members in each Rollout of a simulation. 0 picks a size from the population.
  unsigned slice = 0;
  /// The search stops when sigma falls below this.
  float min_sigma = 1e-12F;
  /// Fixes the noise. 0 draws a seed from the global one.
  uint64_t seed = 0;
  /// No member lies outside them. They are for a strategy that moves the weights itself.
  Bounds bounds{};
  /// If above 1, an episode lasts for this many generations, each of which scores one window of it.
  /// A member keeps its noise for its whole episode (noise-reuse ES).
  unsigned windows = 1;

  /// Throws, naming the setting, if one is out of range or does not suit the strategy.
  void validate() const;
};

/// Reads options from JSON text. Those that it does not name keep their values in `defaults`.
ESOptions parse_es_options(const std::string& json, const ESOptions& defaults = {});
/// Reads options from a JSON file. Those that it does not name keep their values in `defaults`.
ESOptions load_es_options(const std::string& path, const ESOptions& defaults = {});

}  // namespace dynet
