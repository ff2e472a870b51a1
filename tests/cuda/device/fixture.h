#pragma once

#include <bit>
#include <cmath>
#include <functional>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "dynet_lite/devices/buffer.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/gpus.h"
#include "dynet_lite/devices/util/float_mode.h"

namespace dynet::detail {

using Floats = std::vector<float>;

/// Arrays on one device, all of which are compared in the end: inputs must not change either.
class Arrays {
 public:
  explicit Arrays(Device& where) : device(where) {}

  template <class T>
  T* put(const std::vector<T>& values) {
    const Buffer& buffer = buffers_.emplace_back(device, values.size() * sizeof(T));
    device.copy(buffer.data(), values.data(), buffer.bytes());
    return static_cast<T*>(buffer.data());
  }
  Floats get(const float* values, size_t count) const {
    Floats result(count);
    device.copy(result.data(), values, count * sizeof(float));
    return result;
  }
  std::vector<Floats> get_all() const {
    std::vector<Floats> all;
    all.reserve(buffers_.size());
    for (const Buffer& buffer : buffers_)
      all.push_back(get(buffer.floats(), buffer.bytes() / sizeof(float)));
    return all;
  }

  Device& device;

 private:
  std::vector<Buffer> buffers_;
};

class Gpu : public testing::Test {
 protected:
  using Scenario = std::function<void(Arrays&, Device&)>;
  static constexpr float kSameBits = 0;

  void SetUp() override {
    if (gpu_count() == 0) GTEST_SKIP() << why_no_gpu();
  }

  size_t between(size_t least, size_t most) { return least + random_() % (most - least + 1); }
  bool coin() { return between(0, 1) == 1; }
  /// Mostly small, and now and then up to `most`.
  size_t extent(size_t most) { return between(1, between(0, 2) == 0 || most < 6 ? most : 6); }
  Floats numbers(size_t count, float low = -1, float high = 1) {
    Floats values(count);
    for (float& x : values) x = low + (high - low) * static_cast<float>(random_() >> 8) * 0x1p-24F;
    return values;
  }
  std::vector<uint32_t> indices(size_t count, size_t limit) {
    std::vector<uint32_t> values(count);
    for (uint32_t& index : values) index = between(0, limit - 1);
    return values;
  }

  /// Plays a scenario on the CPU, and twice on the GPU, with the same random numbers. The GPU must
  /// come within `tolerance` of the CPU, and repeat its own bits.
  void compare(float tolerance, const Scenario& scenario) {
    const FloatModeScope float_mode;
    const std::mt19937 start = random_;
    const auto play = [&](Device& device) {
      random_ = start;
      Arrays arrays(device);
      scenario(arrays, device);
      return arrays.get_all();
    };
    const std::vector<Floats> first = play(gpu_device(0));
    ASSERT_TRUE(agree(play(host_device()), first, tolerance)) << "against the CPU";
    ASSERT_TRUE(agree(first, play(gpu_device(0)), kSameBits)) << "against itself";
  }

  void compare_many(int rounds, float tolerance, const Scenario& scenario) {
    for (int round = 0; round < rounds && !HasFailure(); ++round) {
      SCOPED_TRACE(round);
      compare(tolerance, scenario);
    }
  }

 private:
  static testing::AssertionResult agree(const std::vector<Floats>& expected,
                                        const std::vector<Floats>& actual, float tolerance) {
    for (size_t array = 0; array < expected.size(); ++array) {
      const float* wanted = expected[array].data();
      const float* found = actual[array].data();
      for (size_t i = 0, size = expected[array].size(); i < size; ++i) {
        const float a = wanted[i];
        const float b = found[i];
        if (std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b)) continue;
        const bool close = std::isfinite(a) ? std::abs(a - b) <= tolerance * (1 + std::abs(a))
                                            : std::isnan(a) && std::isnan(b);
        if (tolerance > 0 && close) continue;
        return testing::AssertionFailure()
               << "element " << i << " of array " << array << " is " << b << ", not " << a;
      }
    }
    return testing::AssertionSuccess();
  }

  std::mt19937 random_{1};
};

}  // namespace dynet::detail
