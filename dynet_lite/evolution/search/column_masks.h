#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "dynet_lite/evolution/samplers/column_sampler.h"
#include "dynet_lite/evolution/search/search_space.h"

namespace dynet::detail {

/// The weights of the columns of some parameters, by id.
using ColumnWeights = std::map<uint64_t, std::vector<float>>;

/// The columns of each matrix that a generation's directions perturb.
class ColumnMasks {
 public:
  ColumnMasks(const SearchSpace& space, const ColumnFractions& fractions,
              const ColumnWeights& weights, uint64_t seed);

  void draw(uint64_t generation, size_t directions);
  /// Whether no column is ever left out.
  bool empty() const { return masks_.empty(); }
  /// Zeroes the columns that are left out, in numbers `first` to `first + count` of a direction.
  void apply(size_t direction, uint64_t first, size_t count, float* noise) const;

 private:
  struct Mask {
    ColumnSampler sampler;
    /// A bit a column, for each direction if they differ.
    std::vector<bool> kept{};
  };

  const SearchSpace& space_;
  bool by_direction_;
  /// One a segment, or none if no column is ever left out.
  std::vector<std::optional<Mask>> masks_;
};

}  // namespace dynet::detail
