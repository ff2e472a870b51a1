#pragma once

#include <cstddef>
#include <memory>

#include "dynet_lite/devices/device.h"

namespace dynet::detail {

/// Owns a range of a device's memory, which starts out undefined.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Device& device, size_t bytes, bool shared = false)
      : memory_(device.allocate(room_for(bytes), shared), Release{&device, bytes, shared}) {}

  /// `count` floats, all 0. On the CPU a page of them takes no memory until it is written.
  static Buffer zeros(Device& device, size_t count, bool shared = false);
  /// Call it before such zeros are added to: a page that is first read and then written may not
  /// become a huge one. It changes no value.
  void make_resident() const;

  void* data() const { return memory_.get(); }
  float* floats() const { return static_cast<float*>(data()); }
  size_t bytes() const { return memory_.get_deleter().bytes; }

 private:
  struct Release {
    void operator()(void* memory) const { device->release(memory, room_for(bytes), shared); }

    Device* device;
    size_t bytes;
    bool shared;
  };

  /// An empty buffer has an address too.
  static size_t room_for(size_t bytes) { return bytes > 0 ? bytes : 1; }

  std::unique_ptr<void, Release> memory_;
};

}  // namespace dynet::detail
