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
  /// is, by a millionth of their range. Members whose entry in `present` is 0 are left out; an
  /// empty `present` keeps all.
  void assign(Span<double> fitness, Span<uint8_t> present = {});

  /// The members that take part, best first.
  Span<unsigned> order() const { return order_; }
  size_t count() const { return order_.size(); }
  bool takes_part(size_t member) const { return !std::isnan(fitness_[member]); }
  /// Only for a member that takes part.
  double fitness(size_t member) const { return fitness_[member]; }
  /// Whether no member is better than another.
  bool flat() const { return entries_.empty() || entries_.front().first == entries_.back().first; }

  /// Gives each member its utility, and 0 to those left out.
  void shape(FunctionRef<void(Span<double>, float*)> shaping, std::vector<float>& utilities) const;

 private:
  /// NaN for those left out.
  std::vector<double> fitness_;
  /// The cost of each member, which is infinite if it failed.
  std::vector<std::pair<double, unsigned>> entries_, spare_entries_;
  std::vector<unsigned> order_;
  std::vector<double> sorted_;
  mutable std::vector<float> by_place_;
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
  /// That over the deviation, or 0 if the values are all equal.
  double z_score(double value) const;

 private:
  double offset_of(double value) const;

  /// A power of two that brings the largest value near 1. The rest are of the values times it.
  double scale_ = 1;
  double origin_ = 0;
  /// From the origin.
  double mean_offset_ = 0;
  double deviation_ = 0;
};

}  // namespace detail
}  // namespace dynet
