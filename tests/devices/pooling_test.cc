#include <algorithm>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "dynet_lite/devices/device_manager.h"

namespace dynet::detail {
namespace {

WindowAxis random_axis(std::mt19937& engine, uint32_t largest_window) {
  const uint32_t window = 1 + engine() % largest_window;
  const uint32_t stride = engine() % 2 == 0 ? window : 1 + engine() % 5;
  const uint32_t input = window + engine() % 40;
  if (engine() % 2 == 0) return {input, window, stride, 0, (input - window) / stride + 1};
  const uint32_t output = (input - 1) / stride + 1;
  return {input, window, stride, (std::max((output - 1) * stride + window, input) - input) / 2,
          output};
}

/// The position of the first largest value under the window of output (i, j).
size_t winner(const Window& w, const float* plane, size_t i, size_t j) {
  size_t best = SIZE_MAX;
  for (size_t tap = 0; tap < size_t{w.rows.window} * w.columns.window; ++tap) {
    // In the padding these wrap around, and so are out of range too.
    const size_t row = i * w.rows.stride + tap % w.rows.window - w.rows.padding;
    const size_t column = j * w.columns.stride + tap / w.rows.window - w.columns.padding;
    if (row >= w.rows.input || column >= w.columns.input) continue;
    const size_t at = column * w.rows.input + row;
    if (best == SIZE_MAX || plane[at] > plane[best]) best = at;
  }
  return best;
}

TEST(MaxPool, MatchesAPlainLoopOnRandomWindowsWithTies) {
  std::mt19937 engine(5);
  for (int trial = 0; trial < 300; ++trial) {
    const Window w{random_axis(engine, trial % 4 == 0 ? 20 : 4), random_axis(engine, 3), 2, 1};
    const size_t inputs = size_t{w.rows.input} * w.columns.input;
    const size_t outputs = size_t{w.rows.output} * w.columns.output;
    const bool accumulate = trial % 3 == 0;
    std::vector<float> x(2 * inputs), dy(2 * outputs), wanted_y(2 * outputs);
    std::vector<float> wanted_dx(2 * inputs, accumulate ? 9 : 0);
    for (float& value : x) value = static_cast<float>(engine() % 6) - 7;
    for (size_t out = 0; out < dy.size(); ++out) {
      const size_t plane = out / outputs * inputs;
      const size_t at =
          plane + winner(w, &x[plane], out % w.rows.output, out % outputs / w.rows.output);
      wanted_y[out] = x[at];
      dy[out] = static_cast<float>(1 + engine() % 5);
      wanted_dx[at] += dy[out];
    }

    std::vector<float> y(2 * outputs), dx(2 * inputs, 9);
    host_device().max_pool(w, x.data(), y.data());
    host_device().max_pool_gradient(w, x.data(), dy.data(), {dx.data(), accumulate});
    ASSERT_EQ(y, wanted_y) << trial;
    ASSERT_EQ(dx, wanted_dx) << trial;
  }
}

}  // namespace
}  // namespace dynet::detail
