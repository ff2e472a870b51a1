#pragma once

// The geometry of a sliding window, for the kernels of every device.

#include "dynet_lite/devices/math/scalar.h"
#include "dynet_lite/devices/primitives.h"

namespace dynet::detail {

DYNET_FORMULA size_t input_plane(const Window& w) { return size_t{w.rows.input} * w.columns.input; }
DYNET_FORMULA size_t output_plane(const Window& w) {
  return size_t{w.rows.output} * w.columns.output;
}
DYNET_FORMULA size_t taps_per_plane(const Window& w) {
  return size_t{w.rows.window} * w.columns.window;
}
DYNET_FORMULA size_t planes(const Window& w) { return w.images * w.channels; }

/// How many inputs there are from a window's first tap to its last.
DYNET_FORMULA size_t span_of(const WindowAxis& axis) {
  return size_t{axis.window - 1} * axis.dilation + 1;
}

struct Interval {
  size_t begin, end;
};

/// The inputs under the window of one output.
DYNET_FORMULA Interval inputs_under(const WindowAxis& axis, size_t output) {
  const size_t start = output * axis.stride;
  const size_t end = start + axis.window - axis.padding;
  return {start > axis.padding ? start - axis.padding : 0, end < axis.input ? end : axis.input};
}

/// The pixel that is the first of the largest in the window of output (i, j), or one that is NaN.
DYNET_FORMULA size_t winner_of(const Window& w, const float* plane, size_t i, size_t j) {
  const Interval rows = inputs_under(w.rows, i);
  const Interval columns = inputs_under(w.columns, j);
  size_t best = columns.begin * w.rows.input + rows.begin;
  for (size_t column = columns.begin; column < columns.end; ++column) {
    for (size_t row = rows.begin; row < rows.end; ++row) {
      const size_t at = column * w.rows.input + row;
      if (plane[at] > plane[best] || math::is_nan(plane[at])) best = at;
    }
  }
  return best;
}

}  // namespace dynet::detail
