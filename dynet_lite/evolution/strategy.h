#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "dynet_lite/devices/util/span.h"
#include "dynet_lite/evolution/shaping.h"
#include "dynet_lite/train/state_archive.h"

namespace dynet {

/// What a strategy sees of a generation. The searched weights form one flat vector, and a member is
/// that vector plus sigma() times its direction. If mirrored, members 2d and 2d + 1 add and
/// subtract direction d. Higher fitness is always better.
class Generation {
 public:
  virtual ~Generation() = default;

  /// One for each member, or if mirrored for each pair.
  virtual size_t directions() const = 0;
  /// The value of the schedule.
  virtual float sigma() const = 0;
  /// Writes numbers `first` to `first + count` of a direction's standard normal noise.
  virtual void noise(size_t direction, uint64_t first, size_t count, float* out) const = 0;
  /// Moves the gradient that backward() left in the parameters to `out`.
  virtual void take_gradient(float* out) = 0;

  // The rest are for Strategy::learn. Factors come one a direction.

  /// The members' fitnesses, and their order.
  virtual const RankedFitness& results() const = 0;
  /// The shaped fitness of each member; 0 for those that take no part.
  virtual Span<float> utilities() const = 0;
  /// The utility of a direction's member, less that of its mirror if it has one.
  virtual float advantage(size_t direction) const = 0;
  /// Sets `sum` to the sum of factor * noise, and `square_sum` to that of square_factor * noise^2.
  virtual void sum_noise(Span<float> factors, float* sum, Span<float> square_factors,
                         float* square_sum) = 0;
  /// Hands the Trainer a direction in which fitness rises: the sum of factor * direction.
  virtual void ascend_along(Span<float> factors) = 0;
  /// Likewise, given as one number a weight.
  virtual void ascend(Span<float> slope) = 0;
  /// Adds to the weights, with no Trainer.
  virtual void move(Span<float> step) = 0;
};

/// What an ESTrainer must know of a strategy.
struct StrategyTraits {
  /// For messages and checkpoints.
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

/// A rule that draws a population and learns from its fitness.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// What the ESTrainer must know of the strategy.
  virtual StrategyTraits traits() const = 0;
  /// Sizes the state. Called once, before anything below.
  virtual void start(size_t /*weights*/, size_t /*population*/) {}
  /// Called before each generation is evaluated.
  virtual void prepare(Generation& /*generation*/) {}
  /// Writes a stretch of a direction. Called often and from many threads, so that no population
  /// need be stored; it must give the same numbers every time.
  virtual void direction(const Generation& generation, size_t index, uint64_t first, size_t count,
                         float* out) const {
    generation.noise(index, first, count, out);
  }
  /// Called with the results, unless all are equal.
  virtual void learn(Generation& generation) = 0;
  /// The largest standard deviation among the numbers of a direction.
  virtual double spread() const { return 1; }
  /// Lists all that a checkpoint must hold.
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
