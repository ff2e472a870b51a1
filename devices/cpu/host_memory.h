#pragma once

#include "dynet_lite/devices/device.h"

namespace dynet::cpu {

/// The part of the CPU device that no instruction set changes.
class HostMemoryDevice : public Device {
 public:
  void* allocate(size_t bytes, bool shared) final;
  void release(void* memory, size_t bytes, bool shared) final;
  void copy(void* to, const void* from, size_t bytes) final;

 protected:
  HostMemoryDevice();
  ~HostMemoryDevice() override;
};

/// The size of a core's second cache, or a usual one if the system does not say.
size_t l2_cache_bytes();

}  // namespace dynet::cpu
