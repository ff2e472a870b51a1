#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <vector>

#include "dynet_lite/params/collection.h"
#include "dynet_lite/train/state_archive.h"

namespace dynet {

/// How a trainer averages the weights: not at all, evenly, or favouring recent ones.
enum struct MovingAverage { None, Cumulative, Exponential };

/// Prints the word None, Cumulative or Exponential.
std::ostream& operator<<(std::ostream& out, const MovingAverage& kind);
/// Reads the word None, Cumulative or Exponential.
std::istream& operator>>(std::istream& in, MovingAverage& kind);

namespace detail {

/// A running average of a model's weights, which can be swapped in for them.
struct WeightAverage {
  /// What is kept for one parameter.
  struct Entry {
    uint64_t samples = 0;
    /// The weights of the samples in it sum to 1.
    Tensor mean;
    /// The parameter's stored weights and pending decay, while the mean is swapped in.
    Tensor saved;
    float saved_decay = 1;
    /// While the mean is swapped in, a hash of the weights that it gave, or 0 if that is unknown.
    uint64_t checksum = 0;
    /// The parameter's version then, unless this entry has been loaded since.
    std::optional<uint64_t> version;
  };
  enum class Swap : uint32_t { kNone, kWeightsSaved, kWeightsLost };

  /// Makes a mean for each new parameter, before an update.
  void allocate(const ParameterCollection& model);
  /// Takes a sample of the weights if one is due, after an update.
  void observe(const ParameterCollection& model);
  void swap_in(const ParameterCollection& model, bool save_weights, bool bias_correction);
  void swap_out(const ParameterCollection& model);
  /// The total weight of that many samples in an average that starts from 0.
  double weight_of(uint64_t samples) const;

  /// Transfers the counts that an update advances, for a model with that many parameters.
  void transfer_counters(StateArchive& archive, size_t parameters);
  /// Transfers the settings and the tensors. It must follow transfer_counters.
  void transfer_state(StateArchive& archive, const ParameterCollection& model);
  /// Throws unless the fields that were loaded fit together.
  void check_loaded() const;

  MovingAverage kind = MovingAverage::None;
  float beta = 0;
  uint32_t period = 1;
  /// The number of updates since the last sample, modulo `period`.
  uint32_t phase = 0;
  Swap swap = Swap::kNone;
  /// In the order of the model's `all_params`.
  std::vector<Entry> entries;
};

}  // namespace detail
}  // namespace dynet
