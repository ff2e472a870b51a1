#pragma once

#include <cstddef>
#include <utility>

#include "dynet_lite/devices/device.h"

namespace dynet::detail {

/// Owns a range of a device's memory, which starts out undefined.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Device& device, size_t bytes, bool shared = false)
      : device_(&device),
        memory_(device.allocate(room_for(bytes), shared)),
        bytes_(bytes),
        shared_(shared) {}
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    if (memory_ != nullptr) device_->release(memory_, room_for(bytes_), shared_);
  }

  /// `count` floats, all 0. On the CPU a page of them takes no memory until it is written.
  static Buffer zeros(Device& device, size_t count, bool shared = false);
  /// Call it before such zeros are added to: a page that is first read and then written may not
  /// become a huge one. It changes no value.
  void make_resident() const;

  void* data() const { return memory_; }
  float* floats() const { return static_cast<float*>(memory_); }
  size_t bytes() const { return bytes_; }

 private:
  /// An empty buffer has an address too.
  static size_t room_for(size_t bytes) { return bytes > 0 ? bytes : 1; }
  void swap(Buffer& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(memory_, other.memory_);
    std::swap(bytes_, other.bytes_);
    std::swap(shared_, other.shared_);
  }

  Device* device_ = nullptr;
  void* memory_ = nullptr;
  size_t bytes_ = 0;
  bool shared_ = false;
};

}  // namespace dynet::detail
