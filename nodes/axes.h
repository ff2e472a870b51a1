#pragma once

#include <cstdint>

#include "dynet_lite/devices/dim.h"

namespace dynet::detail {

/// Stands for the minibatch where an op takes an axis.
inline constexpr unsigned kBatchAxis = DYNET_MAX_TENSOR_DIM;

/// A set of axes, as bits; bit kBatchAxis is the minibatch.
using AxisSet = uint32_t;
inline constexpr AxisSet kBatchOnly = 1U << kBatchAxis;
inline constexpr AxisSet kAllButBatch = kBatchOnly - 1;

/// A tensor seen as {inner, extent, outer} around one axis. `outer` includes the minibatch.
struct AroundAxis {
  AroundAxis(const Dim& dim, unsigned axis);

  uint32_t inner = 1, extent = 1, outer = 1;
};

/// Throws unless `x` has the axis. A vector has axis 1, as a matrix of one column.
void check_axis(const Dim& x, unsigned axis);

/// `dim` with that extent along an axis, which is added if need be.
Dim with_extent(Dim dim, unsigned axis, unsigned extent);
/// `dim` without an axis; the minibatch becomes 1.
Dim without_axis(Dim dim, unsigned axis);
/// `dim` with extent 1 along those axes.
Dim collapsed(Dim dim, AxisSet axes);

}  // namespace dynet::detail
