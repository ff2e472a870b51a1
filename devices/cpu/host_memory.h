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

/// A kernel that calls another takes a different slot from it.
enum class ScratchSlot { kPackedA, kPackedB, kTile, kRegisters, kPartials, kCount };

/// At least `count` floats that belong to the calling thread, aligned to 64 bytes. They are good
/// until it asks for the slot again.
float* thread_scratch(ScratchSlot slot, size_t count);

/// Gives the calling thread all that ordinary sizes need in the slots up to `last`, so that it does
/// not allocate when a task of some kind or size first falls to it. Pages that go unused cost
/// nothing. Call it only while the thread holds none of those slots.
void reserve_thread_scratch(ScratchSlot last = ScratchSlot::kPartials) noexcept;

/// The size of a core's second cache, or a usual one if the system does not say.
size_t l2_cache_bytes();

}  // namespace dynet::cpu
