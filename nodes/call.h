#pragma once

#include <cstddef>
#include <cstdint>

#include "dynet_lite/devices/arena.h"
#include "dynet_lite/devices/device.h"

namespace dynet::detail {

class Population;

/// One run of an op. Every array holds `copies` tensors side by side, member after member within
/// node after node. Arrays are brought together only when asked for, so ask only for those you use.
class Call {
 public:
  virtual const float* x(size_t i) = 0;
  const uint32_t* indices(size_t i) { return reinterpret_cast<const uint32_t*>(x(i)); }

  // For backward.
  virtual const float* y() = 0;
  virtual const float* dy() = 0;
  virtual bool wants(size_t i) const = 0;
  /// Ask once for each argument that is wanted, and write all of it. No two overlap.
  virtual Output dx(size_t i) = 0;
  /// Likewise, for an op that can only add: `count` is the size of the whole array.
  float* dx_to_add_to(size_t i, size_t count) {
    const Output gradient = dx(i);
    if (!gradient.accumulate) device.fill(gradient.v, count, 0.F);
    return gradient.v;
  }

  Device& device;
  /// Device memory that lasts until the call ends.
  Arena& scratch;
  /// Null unless the result varies by member.
  Population* population;
  size_t nodes;
  size_t copies;
  /// For forward.
  float* out = nullptr;

 protected:
  Call(Device& where, Arena& arena, Population* members, size_t node_count, size_t copy_count)
      : device(where), scratch(arena), population(members), nodes(node_count), copies(copy_count) {}
  ~Call() = default;
};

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

}  // namespace dynet::detail
