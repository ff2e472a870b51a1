#pragma once

#include "dynet_lite/evolution/strategy.h"

namespace dynet {

/// For openai_es.
struct OpenAiSettings {
  /// Whether members come in pairs, with opposite noise.
  bool mirrored = true;
};

/// A gradient from isotropic noise and centered ranks (arXiv 1703.03864). It keeps no state.
StrategyFactory openai_es(const OpenAiSettings& settings = {});

/// For pgpe.
struct PgpeSettings {
  /// The learning rate of the sigmas.
  float sigma_rate = 0.1F;
  /// The most that a weight's sigma changes in a generation, as a share of itself.
  float max_sigma_change = 0.2F;
};

/// A gradient, and a learned sigma for each weight. ClipUpTrainer is its usual optimizer.
StrategyFactory pgpe(const PgpeSettings& settings = {});

/// For ars.
struct ArsSettings {
  /// How many of the best pairs count. 0 stands for half of them.
  unsigned best_pairs = 0;
};

/// Augmented random search: a gradient from the raw rewards of the best pairs, over their standard
/// deviation. Use it with SimpleSGDTrainer and Rollout::normalized_input.
StrategyFactory ars(const ArsSettings& settings = {});

/// For guided_es.
struct GuidedSettings {
  /// How many recent gradients span the subspace.
  unsigned subspace = 4;
  /// The share of the variance that is spread over all directions.
  float alpha = 0.5F;
  /// Scales the estimate.
  float beta = 2;
};

/// Samples partly in the span of surrogate gradients. Call backward() on a surrogate loss before a
/// generation: its gradient is taken from the parameters as a guide, and is not applied.
StrategyFactory guided_es(const GuidedSettings& settings = {});

// These three move the weights themselves, and use no Trainer.

/// Separable natural evolution strategies: a sigma for each weight.
StrategyFactory snes();
/// CMA-ES with a diagonal covariance.
StrategyFactory sep_cma_es();
/// CMA-ES with a full covariance and its active update (arXiv 1604.00772), for up to 8,192 weights.
StrategyFactory cma_es();

}  // namespace dynet
