#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "dynet_lite/devices/util/span.h"
#include "dynet_lite/evolution/strategies/shaping.h"
#include "dynet_lite/train/state_archive.h"

namespace dynet {

/// What a strategy sees of a generation. The searched weights form one flat vector, and a member is
/// that vector plus sigma() times its direction. If mirrored, members 2d and 2d + 1 add and
/// subtract direction d. Higher fitness is always better.
class Generation {
 public:
  virtual ~Generation() = default;

  /// The number of directions: one for each member, or if mirrored for each pair.
  virtual size_t directions() const = 0;
  /// This generation's sigma, from the options and their schedule.
  virtual float sigma() const = 0;
  /// Writes numbers `first` to `first + count` of a direction's standard normal noise.
  virtual void noise(size_t direction, uint64_t first, size_t count, float* out) const = 0;
  /// Moves the gradient that backward() left in the parameters to `out`, one number a weight.
  virtual void take_gradient(float* out) = 0;

  // The rest are for Strategy::learn.

  /// The members' fitnesses, and their order.
  virtual const RankedFitness& results() const = 0;
  /// The shaped fitness of each member; 0 for those that take no part.
  virtual Span<float> utilities() const = 0;
  /// For each direction, `scale` times the utility of its member less that of its mirror, if it has
  /// one. The numbers last until the next call.
  virtual Span<float> advantages(float scale) = 0;
  /// Sets `sum` to the sum of factor * noise, and `square_sum` to that of square_factor * noise^2.
  /// There is one factor of each kind a direction, and one number of each sum a weight.
  virtual void sum_noise(Span<float> factors, float* sum, Span<float> square_factors,
                         float* square_sum) = 0;
  /// Gives the Trainer the gradient of the fitness as the sum of factor * direction, with one
  /// factor a direction. It needs no memory the size of the model.
  virtual void ascend_along(Span<float> factors) = 0;
  /// Gives the Trainer the gradient of the fitness, as one number a weight.
  virtual void ascend(Span<float> gradient) = 0;
  /// Adds a step of one number a weight to the weights, with no Trainer.
  virtual void move(Span<float> step) = 0;
};

/// What an ESTrainer must know of a strategy.
struct StrategyTraits {
  /// Names the strategy in messages and checkpoints.
  std::string name{};
  /// Whether members come in pairs, with opposite directions.
  bool mirrored = true;
  /// Whether it calls ascend or ascend_along rather than move.
  bool yields_gradient = true;
  /// Whether its directions are the noise itself. Low rank and column sampling need this.
  bool plain_noise = false;
  /// The default behind Generation::utilities. Null if it does not use them.
  FitnessShaping shaping{};
  /// How many numbers of noise it reads past those of the weights.
  size_t extra_noise = 0;
};

/// A rule that draws a population and learns from its fitness. Implement `traits` and `learn`, and
/// set ESOptions::strategy to strategy_of<Yours>().
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// What the ESTrainer must know of the strategy.
  virtual StrategyTraits traits() const = 0;
  /// Sizes the state. It is called once, before the first generation and before a load.
  virtual void start(size_t /*weights*/, size_t /*population*/) {}
  /// Called before the members of each generation are evaluated.
  virtual void prepare(Generation& /*generation*/) {}
  /// A factor for each weight, by which its noise is multiplied, or none. It suits a strategy that
  /// learns a sigma for each weight, and runs on a GPU. Override this or `direction`, not both.
  virtual Span<float> noise_scales() const { return {}; }
  /// Writes numbers `first` to `first + count` of a direction. It is called often and from many
  /// threads, so that no population need be stored, and must give the same numbers every time.
  virtual void direction(const Generation& generation, size_t index, uint64_t first, size_t count,
                         float* out) const {
    generation.noise(index, first, count, out);
  }
  /// Updates the weights and the state from the results. It is not called if all members tie.
  virtual void learn(Generation& generation) = 0;
  /// The largest standard deviation among the numbers of a direction.
  virtual double spread() const {
    const Span<float> scales = noise_scales();
    return scales.empty() ? 1 : *std::max_element(scales.begin(), scales.end());
  }
  /// Lists the fields that a checkpoint must hold, as in archive(sigmas, steps), to save or load.
  virtual void transfer_state(StateArchive& /*archive*/) {}
};

/// Makes a fresh strategy for each search.
using StrategyFactory = std::function<std::unique_ptr<Strategy>()>;

/// The factory of a strategy of type S that is constructed from `arguments`.
template <class S, class... Arguments>
StrategyFactory strategy_of(Arguments... arguments) {
  return [=] { return std::make_unique<S>(arguments...); };
}

}  // namespace dynet
