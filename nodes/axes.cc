#include "dynet_lite/nodes/axes.h"

#include <algorithm>

#include "dynet_lite/devices/util/error.h"

namespace dynet::detail {

AroundAxis::AroundAxis(const Dim& dim, unsigned axis) {
  for (unsigned i = 0; i < std::min(axis, dim.nd); ++i) inner *= dim.d[i];
  extent = axis == kBatchAxis ? dim.bd : dim[axis];
  outer = dim.size() / inner / extent;
}

void check_axis(const Dim& x, unsigned axis) {
  check(axis < std::max(x.nd, 2U), x, " has no axis ", axis, "; axes count from 0");
}

Dim with_extent(Dim dim, unsigned axis, unsigned extent) {
  if (axis == kBatchAxis) {
    dim.bd = extent;
  } else {
    dim.resize(std::max(dim.nd, axis + 1));
    dim.d[axis] = extent;
  }
  return dim;
}

Dim without_axis(Dim dim, unsigned axis) {
  if (axis == kBatchAxis) dim.bd = 1;
  if (axis < dim.nd) dim.delete_dim(axis);
  return dim;
}

Dim collapsed(Dim dim, AxisSet axes) {
  for (unsigned axis = 0; axis < dim.nd; ++axis) {
    if ((axes >> axis & 1) != 0) dim.d[axis] = 1;
  }
  if ((axes & kBatchOnly) != 0) dim.bd = 1;
  return dim;
}

}  // namespace dynet::detail
