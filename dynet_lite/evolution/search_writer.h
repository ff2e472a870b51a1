#pragma once

#include <vector>

#include "dynet_lite/devices/util/function_ref.h"
#include "dynet_lite/evolution/search_reads.h"

namespace dynet::detail {

/// Brings what a strategy has learned to the weights that may learn, and touches no other.
class SearchWriter {
 public:
  SearchWriter(const SearchSpace& space, const SearchReads& reads) : space_(space), reads_(reads) {}

  // Flat vectors are in host memory.
  void add_to_weights(const float* flat) const;
  void subtract_from_gradient(const float* flat);
  /// Has `add` add to an array for each segment, on its device, or null if it learns nothing.
  void add_to_gradient(FunctionRef<void(Span<float*>)> add);

 private:
  const SearchSpace& space_;
  const SearchReads& reads_;
  /// Kept between generations for its memory.
  std::vector<float*> targets_;
};

}  // namespace dynet::detail
