#pragma once

#include "dynet_lite/devices/cuda/kernels/block.h"
#include "dynet_lite/devices/windows.h"

namespace dynet::cuda {

/// The outputs whose windows cover one input.
DYNET_FORMULA Interval outputs_over(const WindowAxis& axis, size_t input) {
  const size_t padded = input + axis.padding;
  return {padded < span_of(axis) ? 0 : (padded - span_of(axis)) / axis.stride + 1,
          smaller(padded / axis.stride + 1, axis.output)};
}

/// Calls visit(row, column, tap) for each output whose window covers a pixel of a plane.
template <class Visit>
DYNET_FORMULA void each_window_over(const Window& w, size_t pixel, const Visit& visit) {
  const size_t row = pixel % w.rows.input;
  const size_t column = pixel / w.rows.input;
  const Interval rows = outputs_over(w.rows, row);
  const Interval columns = outputs_over(w.columns, column);
  for (size_t j = columns.begin; j < columns.end; ++j) {
    const auto across = static_cast<uint32_t>(column + w.columns.padding - j * w.columns.stride);
    if (across % w.columns.dilation != 0) continue;
    for (size_t i = rows.begin; i < rows.end; ++i) {
      const auto down = static_cast<uint32_t>(row + w.rows.padding - i * w.rows.stride);
      if (down % w.rows.dilation != 0) continue;
      visit(i, j, size_t{across / w.columns.dilation} * w.rows.window + down / w.rows.dilation);
    }
  }
}

/// Lays each image out as a matrix {positions, taps}, with 0 for a tap in the padding.
struct ExtractPatches {
  DYNET_FORMULA size_t items() const { return output_plane(w) * taps_per_plane(w) * planes(w); }
  DYNET_FORMULA void run_item(size_t item) const {
    const size_t position = item % output_plane(w);
    const size_t tap = item / output_plane(w) % taps_per_plane(w);
    const size_t plane = item / output_plane(w) / taps_per_plane(w);
    // These are huge in the padding before the image.
    const size_t row = position % w.rows.output * w.rows.stride +
                       tap % w.rows.window * w.rows.dilation - w.rows.padding;
    const size_t column = position / w.rows.output * w.columns.stride +
                          tap / w.rows.window * w.columns.dilation - w.columns.padding;
    const bool inside = row < w.rows.input && column < w.columns.input;
    patches[item] = inside ? x[plane * input_plane(w) + column * w.rows.input + row] : 0.F;
  }

  Window w;
  const float* x;
  float* patches;
};

/// Adds to each pixel all the places that ExtractPatches copies it to.
struct AddPatches {
  DYNET_FORMULA size_t items() const { return planes(w) * input_plane(w); }
  DYNET_FORMULA void run_item(size_t item) const {
    const float* own = patches + item / input_plane(w) * taps_per_plane(w) * output_plane(w);
    float sum = 0;
    each_window_over(w, item % input_plane(w), [&](size_t i, size_t j, size_t tap) {
      sum += own[tap * output_plane(w) + j * w.rows.output + i];
    });
    dx[item] += sum;
  }

  Window w;
  const float* patches;
  float* dx;
};

struct MaxPool {
  DYNET_FORMULA size_t items() const { return planes(w) * output_plane(w); }
  DYNET_FORMULA void run_item(size_t item) const {
    const float* plane = x + item / output_plane(w) * input_plane(w);
    const size_t position = item % output_plane(w);
    y[item] = plane[winner_of(w, plane, position % w.rows.output, position / w.rows.output)];
  }

  Window w;
  const float* x;
  float* y;
};

/// Each pixel collects from the windows that it won, so no two threads write to one.
struct MaxPoolGradient {
  DYNET_FORMULA size_t items() const { return planes(w) * input_plane(w); }
  DYNET_FORMULA void run_item(size_t item) const {
    const size_t plane = item / input_plane(w);
    const size_t pixel = item % input_plane(w);
    float sum = 0;
    each_window_over(w, pixel, [&](size_t i, size_t j, size_t /*tap*/) {
      if (winner_of(w, x + plane * input_plane(w), i, j) != pixel) return;
      sum += dy[plane * output_plane(w) + j * w.rows.output + i];
    });
    put(dx, item, sum);
  }

  Window w;
  const float* x;
  const float* dy;
  Output dx;
};

}  // namespace dynet::cuda
