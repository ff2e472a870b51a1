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

/// With any padding, as PyTorch's convolutions have.
WindowAxis dilated_axis(std::mt19937& engine) {
  WindowAxis axis = random_axis(engine, 3);
  axis.dilation = 1 + engine() % 3;
  axis.padding = engine() % 5;
  const uint32_t span = (axis.window - 1) * axis.dilation + 1;
  axis.input = std::max(axis.input, span);
  axis.output = (axis.input + 2 * axis.padding - span) / axis.stride + 1;
  return axis;
}

/// Three taps at a stride of 1, which a wide enough layer takes by Winograd's method.
WindowAxis three_tap_axis(std::mt19937& engine) {
  const uint32_t input = 4 + engine() % 14;
  const uint32_t padding = engine() % 3;
  return {input, 3, 1, padding, input + 2 * padding - 2};
}

WindowAxis halving_axis(std::mt19937& engine) {
  const uint32_t input = 2 + engine() % 40;
  return {input, 2, 2, 0, input / 2};
}

/// The pixel under one tap of the window of output (i, j), or SIZE_MAX in the padding.
size_t pixel_under(const Window& w, size_t i, size_t j, size_t tap) {
  // In the padding these wrap around, and so are out of range too.
  const size_t row = i * w.rows.stride + tap % w.rows.window * w.rows.dilation - w.rows.padding;
  const size_t column =
      j * w.columns.stride + tap / w.rows.window * w.columns.dilation - w.columns.padding;
  return row < w.rows.input && column < w.columns.input ? column * w.rows.input + row : SIZE_MAX;
}

/// The position of the first largest value under the window of output (i, j).
size_t winner(const Window& w, const float* plane, size_t i, size_t j) {
  size_t best = SIZE_MAX;
  for (size_t tap = 0; tap < size_t{w.rows.window} * w.columns.window; ++tap) {
    const size_t at = pixel_under(w, i, j, tap);
    if (at != SIZE_MAX && (best == SIZE_MAX || plane[at] > plane[best])) best = at;
  }
  return best;
}

TEST(MaxPool, MatchesAPlainLoopOnRandomWindowsWithTies) {
  std::mt19937 engine(5);
  for (int trial = 0; trial < 300; ++trial) {
    Window w{random_axis(engine, trial % 4 == 0 ? 20 : 4), random_axis(engine, 3), 2, 1};
    if (trial % 5 == 0) w = {halving_axis(engine), halving_axis(engine), 2, 1};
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

/// Small whole numbers, whose sums are exact in any order.
std::vector<float> whole_numbers(std::mt19937& engine, size_t count) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(engine() % 7) - 3;
  return values;
}

TEST(Convolution, MatchesAPlainLoopOnRandomWindows) {
  std::mt19937 engine(6);
  const auto up_to = [&](uint32_t most) { return 1 + static_cast<uint32_t>(engine() % most); };
  for (int trial = 0; trial < 76; ++trial) {
    const auto axis = [&](uint32_t largest) {
      if (trial >= 64) return three_tap_axis(engine);
      return trial < 40 ? random_axis(engine, largest) : dilated_axis(engine);
    };
    const auto width = [&](int turn) {
      return trial >= 64 ? 11 + up_to(10) : up_to(trial % 3 == turn ? 80 : 12);
    };
    const Window w{axis(4), axis(3), width(0), up_to(trial >= 64 ? 9 : 3)};
    const uint32_t features = width(1);
    const size_t pixels = size_t{w.rows.input} * w.columns.input;
    const size_t positions = size_t{w.rows.output} * w.columns.output;
    const size_t window = size_t{w.rows.window} * w.columns.window;
    const size_t taps = window * w.channels;
    const std::vector<float> x = whole_numbers(engine, pixels * w.channels * w.images);
    const std::vector<float> filter = whole_numbers(engine, taps * features);
    const std::vector<float> bias = whole_numbers(engine, features);
    const std::vector<float> dy = whole_numbers(engine, positions * features * w.images);
    const bool has_bias = trial % 2 == 0;

    std::vector<float> y(dy.size(), 9), dx(x.size(), 9), dfilter(filter.size(), 9);
    std::vector<float> wanted_y = y, wanted_dx = dx, wanted_dfilter = dfilter;
    for (size_t out = 0; out < y.size(); ++out) {
      const size_t feature = out / positions % features;
      const size_t image = out / positions / features;
      wanted_y[out] = has_bias ? bias[feature] : 0;
      for (size_t tap = 0; tap < window; ++tap) {
        const size_t pixel =
            pixel_under(w, out % w.rows.output, out % positions / w.rows.output, tap);
        for (size_t channel = 0; pixel != SIZE_MAX && channel < w.channels; ++channel) {
          const size_t at = (image * w.channels + channel) * pixels + pixel;
          const size_t weight = feature * taps + channel * window + tap;
          wanted_y[out] += x[at] * filter[weight];
          wanted_dx[at] += dy[out] * filter[weight];
          wanted_dfilter[weight] += dy[out] * x[at];
        }
      }
    }

    const Convolution c{w, features, x.data(), filter.data(), has_bias ? bias.data() : nullptr};
    host_device().convolve(c, y.data());
    host_device().convolve_gradient(c, dy.data(), dx.data(), dfilter.data());
    ASSERT_EQ(y, wanted_y) << trial;
    ASSERT_EQ(dx, wanted_dx) << trial;
    ASSERT_EQ(dfilter, wanted_dfilter) << trial;
  }
}

}  // namespace
}  // namespace dynet::detail
