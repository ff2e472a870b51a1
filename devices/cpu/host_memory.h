#pragma once

#include "dynet_lite/devices/device.h"

namespace dynet::cpu {

/// The part of the CPU device that no instruction set changes.
class HostMemoryDevice : public Device {
 public:
  void* allocate(size_t bytes, bool shared) final;
  void release(void* memory, size_t bytes, bool shared) final;
  void copy(void* to, const void* from, size_t bytes) final;
  std::unique_ptr<detail::MemberKernel> compile(const detail::Trace& trace) final;

  // The kernels of MemberLanes.

  /// A product whose every element is a row of `width` lanes, a multiple of kMemberLanes.
  virtual void multiply_lanes(const detail::Product& product, size_t width) = 0;
  /// to[j * to_stride + i] = from[i * from_stride + j] for `rows` of i and `columns` of j.
  virtual void transpose(const float* from, size_t from_stride, size_t rows, size_t columns,
                         float* to, size_t to_stride) = 0;

 protected:
  HostMemoryDevice();
  ~HostMemoryDevice() override;
};

/// The size of a core's second cache, or a usual one if the system does not say.
size_t l2_cache_bytes();

}  // namespace dynet::cpu
