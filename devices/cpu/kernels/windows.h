#pragma once

#include "dynet_lite/devices/cpu/kernels/simd.h"
#include "dynet_lite/devices/primitives.h"

namespace dynet::cpu::DYNET_ISA {

/// The outputs along an axis for which one tap of the window falls inside the picture.
struct TapRange {
  TapRange(const detail::WindowAxis& axis, size_t tap) {
    const size_t limit = size_t{axis.input} + axis.padding;
    const auto steps = [&](size_t distance) {
      return axis.stride == 1 ? distance : divide_up(distance, axis.stride);
    };
    begin = tap < axis.padding ? steps(axis.padding - tap) : 0;
    end = tap < limit ? smaller(axis.output, steps(limit - tap)) : 0;
    begin = smaller(begin, end);
    input = begin * axis.stride + tap - axis.padding;
  }
  size_t size() const { return end - begin; }

  size_t begin, end;
  /// Where the tap falls for output `begin`.
  size_t input;
};

inline size_t input_plane(const detail::Window& window) {
  return size_t{window.rows.input} * window.columns.input;
}
inline size_t output_plane(const detail::Window& window) {
  return size_t{window.rows.output} * window.columns.output;
}

}  // namespace dynet::cpu::DYNET_ISA
