#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "dynet_lite/devices/util/span.h"

namespace dynet {

struct Expression;

/// Draws `count` indices from GlobalRandom(), each in proportion to the weights that are left, and
/// returns them in the order drawn. An item of weight 0 is never drawn, so there may be fewer.
std::vector<unsigned> WeightedSamplingWithoutReplacement(Span<float> weights, size_t count);

/// The share of its parent's columns that each scope keeps, above 0 and up to 1. XGBoost calls the
/// scopes tree, level and node.
struct ColumnFractions {
  double by_run = 1;
  double by_step = 1;
  double by_example = 1;

  /// Throws if a fraction is out of range.
  void validate() const;
  /// Whether every scope keeps all columns.
  bool keeps_all() const { return by_run * by_step * by_example >= 1; }
};

/// Draws nested, sorted sets of columns: for a run, for a step from the run's, and for an example
/// from the step's. A set depends only on the seed and those three numbers, so every process of a
/// job draws the same. A returned set lasts until its scope is asked for again. One thread at a
/// time.
class ColumnSampler {
 public:
  /// `weights` has one entry a column, or none if all are equally likely.
  ColumnSampler(unsigned columns, const ColumnFractions& fractions, std::vector<float> weights = {},
                uint64_t seed = 0);

  /// The number of columns to draw from.
  unsigned columns() const { return columns_; }

  /// Draws the set of another run. A new sampler is in run 0.
  void start_run(uint64_t run);
  /// The sorted columns of the current run.
  const std::vector<unsigned>& run_set() const { return run_set_; }
  /// The sorted columns of a step, drawn from those of the current run.
  const std::vector<unsigned>& step_set(uint64_t step);
  /// The sorted columns of an example, drawn from those of its step.
  const std::vector<unsigned>& example_set(uint64_t step, uint64_t example);

 private:
  void draw(const std::vector<unsigned>& parent, double fraction, uint64_t key,
            std::vector<unsigned>& chosen);

  unsigned columns_;
  ColumnFractions fractions_;
  std::vector<float> weights_;
  uint64_t seed_;
  uint64_t run_key_ = 0;
  uint64_t step_ = 0;
  std::vector<unsigned> run_set_, step_set_, example_set_;
  std::vector<std::pair<double, unsigned>> scores_;
};

/// Keeps, in each example of x, the rows in the sampler's set for that step and example, scaled by
/// rows / kept rows, and zeroes the rest. x has sampler.columns() rows; the result has x's shape.
Expression feature_dropout(const Expression& x, ColumnSampler& sampler, uint64_t step);

}  // namespace dynet
