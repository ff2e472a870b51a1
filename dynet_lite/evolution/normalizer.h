#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dynet_lite/devices/util/span.h"
#include "dynet_lite/train/state_archive.h"

namespace dynet {

/// The running mean and variance of each number of an observation, as in ARS.
class ObservationNormalizer {
 public:
  /// A deviation below this share of the mean is only the rounding of a float.
  static constexpr float kRounding = 0x1p-24F;

  /// It has observed nothing.
  ObservationNormalizer() = default;
  /// As after `count` observations with these means and variances.
  ObservationNormalizer(uint64_t count, Span<float> means, Span<float> variances);

  /// Adds an observation, unless it is not finite. The first one fixes the size of all.
  void observe(Span<float> observation);
  /// Adds all that another has observed.
  void merge(const ObservationNormalizer& other);
  /// Forgets all observations, and their size.
  void clear();

  /// Writes (observation - mean) / deviation. A number that has not yet varied is only centered,
  /// and before any observation all pass unchanged.
  void normalize(Span<float> observation, float* out) const;

  /// The number of observations so far.
  uint64_t count() const { return count_; }
  /// The mean of each number of the observations so far.
  const std::vector<double>& mean() const { return mean_; }
  /// The variance of number `index` of the observations so far.
  double variance(size_t index) const { return squares_.at(index) / count_; }

  /// Saves or loads the statistics. A load that fails changes nothing.
  void transfer_state(StateArchive& archive);
  /// Saves or loads the statistics with no copy, so a load that fails leaves them damaged.
  void transfer_in_place(StateArchive& archive);

 private:
  void adopt_size(size_t size);

  uint64_t count_ = 0;
  std::vector<double> mean_;
  /// The sums of the squared distances from the mean.
  std::vector<double> squares_;
};

}  // namespace dynet
