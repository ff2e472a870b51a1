#pragma once

#include "dynet_lite/devices/device.h"

namespace dynet::cpu {

/// A product whose every element is a row of `width` lanes, a multiple of kMemberLanes.
struct LaneProduct {
  detail::Product product;
  size_t width;
  /// Whether its left factor is as pack_lanes leaves it, for one set of lanes after another.
  bool is_packed;
  /// Whether to take the rows from the last. That changes no result.
  bool backwards = false;
};

/// The part of the CPU device that no instruction set changes.
class HostMemoryDevice : public Device {
 public:
  void* allocate(size_t bytes, bool shared) final;
  void release(void* memory, size_t bytes, bool shared) final;
  void copy(void* to, const void* from, size_t bytes) final;
  std::unique_ptr<detail::MemberKernel> compile(const detail::Trace& trace) final;

  // The kernels of MemberLanes.

  virtual void multiply_lanes(const LaneProduct& product) = 0;
  /// Puts `count` matrices, which lie `stride` apart, in the first of kMemberLanes lanes, in the
  /// order in which a product reads them.
  virtual void pack_lanes(const float* matrices, size_t stride, size_t count, size_t rows,
                          size_t columns, float* to) = 0;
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
