#pragma once

// Plain arrays on a device that the host may not be able to touch.

#include <cstddef>
#include <vector>

#include "dynet_lite/devices/device.h"

namespace dynet::detail {

/// An array of the device as the host can read it: itself on the CPU, else a copy.
template <class T>
class HostView {
 public:
  HostView(Device& device, const T* array, size_t count) : data_(array) {
    if (device.type == DeviceType::CPU) return;
    copy_.resize(count);
    device.copy(copy_.data(), array, count * sizeof(T));
    data_ = copy_.data();
  }
  const T* data() const { return data_; }
  const T& operator[](size_t i) const { return data_[i]; }

 private:
  const T* data_;
  std::vector<T> copy_;
};

/// Copies `count` elements between any two devices.
void copy_between(Device& to_device, float* to, Device& from_device, const float* from,
                  size_t count);

/// to = factor * from, which may be the same array.
void scale(Device& device, const float* from, float factor, float* to, size_t count);

bool all_finite(Device& device, const float* values, size_t count);

}  // namespace dynet::detail
