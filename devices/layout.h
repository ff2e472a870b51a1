#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dynet_lite/devices/dim.h"
#include "dynet_lite/devices/util/span.h"

namespace dynet::detail {

/// Where each step of a loop finds its element in an operand: nested loops, innermost first. One
/// layout describes a slice, a transpose or a broadcast when read, and their gradient or a sum when
/// written.
struct Layout {
  /// The axes of a Dim, its minibatch, and one that an op splits off.
  static constexpr uint32_t kMaxRank = DYNET_MAX_TENSOR_DIM + 2;

  /// Adds an outer loop, merging it with the last one where they make one run.
  void add_loop(uint32_t steps, uint32_t step_stride);
  /// The number of steps in all.
  size_t size() const;
  /// Whether the loop visits an operand of `operand_size` elements in order, once each.
  bool is_dense(size_t operand_size) const;
  /// False if no element can be visited twice.
  bool may_revisit() const;

  /// Loops over `full`, staying put along each axis where `operand` has extent 1.
  static Layout broadcast(const Dim& operand, const Dim& full);

  uint32_t offset = 0;
  uint32_t rank = 0;
  uint32_t extent[kMaxRank] = {1};
  uint32_t stride[kMaxRank] = {1};
};

/// The extents, from the innermost, of the fewest nested loops along each of which every layout has
/// one stride. If there are none, it is the one loop over all steps. A null layout is dense.
std::vector<size_t> common_extents(size_t steps, Span<const Layout*> layouts);
/// The stride of a layout along such a loop, given how many steps the loops inside that one take.
size_t stride_at(const Layout* layout, size_t span);

}  // namespace dynet::detail
