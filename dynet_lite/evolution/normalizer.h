#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dynet_lite/devices/util/span.h"
#include "dynet_lite/train/state_archive.h"

namespace dynet {

namespace detail {
class SharedSearch;
}

/// The running mean and variance of each number of an observation, as in ARS.
class ObservationNormalizer {
 public:
  /// The first observation fixes their size. One that is not finite is skipped.
  void observe(Span<float> observation);
  /// Adds all that another has observed.
  void merge(const ObservationNormalizer& other);
  /// Forgets all observations, and their size.
  void clear();

  /// Writes (x - mean) / deviation. A number that has not yet varied is only centered, and before
  /// any observation all pass unchanged.
  void normalize(Span<float> observation, float* out) const;

  /// Of all the observations so far.
  uint64_t count() const { return count_; }
  const std::vector<double>& mean() const { return mean_; }
  double variance(size_t index) const { return squares_.at(index) / count_; }

  /// Saves or restores those.
  void transfer_state(StateArchive& archive);

 private:
  friend class detail::SharedSearch;

  void adopt_size(size_t size);

  uint64_t count_ = 0;
  std::vector<double> mean_;
  /// The sums of the squared distances from the mean.
  std::vector<double> squares_;
};

}  // namespace dynet
