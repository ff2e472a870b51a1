#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "dynet_lite/devices/span.h"
#include "dynet_lite/train/evolution/function_ref.h"

namespace dynet {

/// Turns finite fitnesses, sorted best (highest) first, into as many utilities. Members that tie
/// then get the mean of theirs.
using FitnessShaping = std::function<void(Span<double> best_first, float* utilities)>;

/// Evenly spaced from 1/2 down to -1/2.
void centered_ranks(Span<double> best_first, float* utilities);
/// The utilities of natural evolution strategies: logarithmic over the better half, with sum 0.
void log_ranks(Span<double> best_first, float* utilities);
/// The fitness less its mean, over its standard deviation.
void z_scores(Span<double> best_first, float* utilities);
/// The fitness less its mean. The estimate then has the scale of the true gradient.
void raw_fitness(Span<double> best_first, float* utilities);

/// The results of a generation, in order of merit.
class RankedFitness {
 public:
  /// Higher is better. A fitness that is not finite is replaced by one just below the worst that
  /// is. Members whose entry in `present` is 0 are left out; an empty `present` keeps all.
  void assign(Span<double> fitness, Span<uint8_t> present = {});

  /// The members that take part, best first.
  Span<unsigned> order() const { return order_; }
  size_t count() const { return order_.size(); }
  /// Only for a member that takes part.
  double fitness(size_t member) const { return fitness_[member]; }
  /// Whether no member is better than another.
  bool flat() const { return sorted_.empty() || sorted_.front() == sorted_.back(); }

  /// Gives each member its utility, and 0 to those left out.
  void shape(FunctionRef<void(Span<double>, float*)> shaping, std::vector<float>& utilities) const;

 private:
  std::vector<double> fitness_;
  std::vector<std::pair<double, unsigned>> entries_, spare_entries_;
  std::vector<unsigned> order_;
  std::vector<double> sorted_;
  mutable std::vector<float> by_place_;
};

}  // namespace dynet
