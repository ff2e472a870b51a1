#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/vectors.h"
#include "dynet_lite/devices/cpu/kernels/windows.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

/// The inputs under the window of one output.
struct Covered {
  Covered(const WindowAxis& axis, size_t output) {
    const size_t start = output * axis.stride;
    begin = larger(start, axis.padding) - axis.padding;
    end = smaller(start + axis.window - axis.padding, axis.input);
  }
  size_t begin, end;
};

/// Calls visit(output, input) with the largest input of each window of one plane.
template <class Visit>
void for_each_winner(const Window& window, const float* plane, const Visit& visit) {
  for (size_t j = 0; j < window.columns.output; ++j) {
    const Covered columns(window.columns, j);
    for (size_t i = 0; i < window.rows.output; ++i) {
      const Covered rows(window.rows, i);
      size_t best = columns.begin * window.rows.input + rows.begin;
      for (size_t column = columns.begin; column < columns.end; ++column) {
        for (size_t row = rows.begin; row < rows.end; ++row) {
          const size_t at = column * window.rows.input + row;
          best = plane[at] > plane[best] || __builtin_isnan(plane[at]) ? at : best;
        }
      }
      visit(j * window.rows.output + i, best);
    }
  }
}

template <class Task>
void for_each_plane(const Window& window, const Task& task) {
  const size_t grain = kElementsPerThread / input_plane(window);
  parallel_ranges(window.pictures * window.channels, grain, [&](size_t begin, size_t end) {
    for (size_t plane = begin; plane < end; ++plane) {
      task(plane * input_plane(window), plane * output_plane(window));
    }
  });
}

}  // namespace

void SimdDevice::max_pool(const Window& window, const float* x, float* y) {
  for_each_plane(window, [&](size_t in, size_t out) {
    for_each_winner(window, x + in, [&](size_t to, size_t from) { y[out + to] = x[in + from]; });
  });
}

void SimdDevice::max_pool_gradient(const Window& window, const float* x, const float* dy,
                                   Output dx) {
  for_each_plane(window, [&](size_t in, size_t out) {
    if (!dx.accumulate) fill_run(dx.v + in, input_plane(window), 0.F);
    for_each_winner(window, x + in,
                    [&](size_t from, size_t to) { dx.v[in + to] += dy[out + from]; });
  });
}

}  // namespace dynet::cpu::DYNET_ISA
