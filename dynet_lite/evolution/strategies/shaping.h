#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "dynet_lite/devices/util/function_ref.h"
#include "dynet_lite/devices/util/span.h"

namespace dynet {

/// Turns finite fitnesses, sorted best (highest) first, into as many utilities. Members that tie
/// then get the mean of theirs.
using FitnessShaping = std::function<void(Span<double> best_first, float* utilities)>;

/// A FitnessShaping by rank: utilities evenly spaced from 1/2 for the best down to -1/2.
void centered_ranks(Span<double> best_first, float* utilities);
/// The FitnessShaping of natural evolution strategies: logarithmic over the better half, sum 0.
void log_ranks(Span<double> best_first, float* utilities);
/// A FitnessShaping that standardises: the fitness less its mean, over its standard deviation.
void z_scores(Span<double> best_first, float* utilities);
/// A FitnessShaping that only subtracts the mean, so the estimate has the true gradient's scale.
void raw_fitness(Span<double> best_first, float* utilities);

/// The fitnesses of a generation, and their ranking.
class RankedFitness {
 public:
  /// Ranks one fitness a member, highest first. One that is not finite is replaced by one just
  /// below the worst that is. Members whose entry in `present` is 0 are left out; an empty one
  /// keeps all.
  void assign(Span<double> fitness, Span<uint8_t> present = {});

  /// The members that take part, best first.
  Span<unsigned> order() const { return order_; }
  /// The number of members that take part.
  size_t count() const { return order_.size(); }
  /// Whether a member was ranked, rather than left out.
  bool takes_part(size_t member) const { return !std::isnan(fitness_[member]); }
  /// A member's fitness, which is finite if it takes part and else NaN.
  double fitness(size_t member) const { return fitness_[member]; }
  /// Whether no member is better than another.
  bool flat() const { return entries_.empty() || entries_.front().first == entries_.back().first; }

  /// Sets one utility a member: 0 for those left out, and the mean of theirs for those that tie.
  void shape(FunctionRef<void(Span<double>, float*)> shaping, std::vector<float>& utilities) const;

 private:
  /// NaN for those left out.
  std::vector<double> fitness_;
  /// The cost of each member, which is infinite if it failed.
  std::vector<std::pair<double, unsigned>> entries_, spare_entries_;
  std::vector<unsigned> order_;
  std::vector<double> sorted_;
  mutable std::vector<float> by_rank_;
};

namespace detail {

/// The mean and the deviation of finite numbers, however large, small or far from 0 they are.
class FitnessMoments {
 public:
  /// There is at least one value. `weights` has one above 0 for each, or none.
  explicit FitnessMoments(Span<double> values, Span<float> weights = {});

  double mean() const;
  /// value - mean.
  double centered(double value) const;
  /// (value - mean) / deviation, or 0 if the values are all equal.
  double z_score(double value) const;

 private:
  double offset_of(double value) const;

  /// A power of two that brings the largest value near 1. The rest are of the values times it.
  double scale_ = 1;
  double origin_ = 0;
  /// The mean less the origin.
  double mean_offset_ = 0;
  double deviation_ = 0;
};

}  // namespace detail
}  // namespace dynet
