#pragma once

#include "dynet_lite/evolution/strategies/strategy.h"

namespace dynet {

/// The settings of openai_es.
struct OpenAiSettings {
  /// Whether members come in pairs, with opposite noise.
  bool mirrored = true;
};

/// OpenAI's ES (arXiv 1703.03864): a gradient from isotropic noise and centered ranks.
StrategyFactory openai_es(const OpenAiSettings& settings = {});

/// The settings of pgpe.
struct PgpeSettings {
  /// The learning rate of the sigmas.
  float sigma_rate = 0.1F;
  /// The most that a weight's sigma changes in a generation, as a share of itself.
  float max_sigma_change = 0.2F;
};

/// Policy gradients with parameter-based exploration: a gradient, and a learned sigma for each
/// weight. ClipUpTrainer is its usual optimizer.
StrategyFactory pgpe(const PgpeSettings& settings = {});

/// The settings of ars.
struct ArsSettings {
  /// How many of the best pairs count. 0 stands for half of them.
  unsigned best_pairs = 0;
};

/// Augmented random search: a gradient from the raw rewards of the best pairs, over their standard
/// deviation. Use it with SimpleSGDTrainer and Rollout::normalized_input.
StrategyFactory ars(const ArsSettings& settings = {});

/// The settings of guided_es.
struct GuidedSettings {
  /// How many recent gradients span the subspace.
  unsigned subspace = 4;
  /// The share of the variance that is spread over all directions.
  float alpha = 0.5F;
  /// Scales the estimate.
  float beta = 2;
};

/// Guided ES samples partly in the span of surrogate gradients. Call backward() on a surrogate loss
/// before a generation: its gradient is taken from the parameters as a guide, and is not applied.
StrategyFactory guided_es(const GuidedSettings& settings = {});

/// Separable natural evolution strategies, with a sigma for each weight. It uses no Trainer.
StrategyFactory snes();
/// CMA-ES with a diagonal covariance, in time and memory linear in the weights. It uses no Trainer.
StrategyFactory sep_cma_es();
/// CMA-ES with a full covariance and its active update (arXiv 1604.00772), for up to 8,192 weights.
/// It uses no Trainer.
StrategyFactory cma_es();

}  // namespace dynet
