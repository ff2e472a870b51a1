#pragma once

// The memory in which the CPU's kernels work.

#include <cstddef>

namespace dynet::detail {

/// A kernel that calls another takes a different slot from it.
enum class ScratchSlot { kPackedA, kPackedB, kTile, kRegisters, kPartials, kCount };

/// A block for each slot, which grows as it is asked to. Pages that go unused cost nothing.
class KernelScratch {
 public:
  KernelScratch() = default;
  KernelScratch(const KernelScratch&) = delete;
  KernelScratch& operator=(const KernelScratch&) = delete;
  /// A static destructor may still run a kernel on this thread, so it leaves the slots empty.
  ~KernelScratch() { trim(0); }

  float* get(ScratchSlot slot, size_t count);
  /// Grows the slots up to `last` to `count` floats each.
  void reserve(size_t count, ScratchSlot last = ScratchSlot::kPartials);
  /// Frees the slots of more than `count` floats.
  void trim(size_t count);

 private:
  struct Block {
    void release();

    float* volatile memory = nullptr;
    volatile size_t count = 0;
  };

  Block blocks_[static_cast<size_t>(ScratchSlot::kCount)];
};

/// While it lasts, the calling thread's kernels work in this scratch in place of the thread's own.
class ScratchScope {
 public:
  explicit ScratchScope(KernelScratch& scratch);
  ScratchScope(const ScratchScope&) = delete;
  ScratchScope& operator=(const ScratchScope&) = delete;
  ~ScratchScope();

 private:
  KernelScratch* saved_;
};

/// At least `count` floats that belong to the calling thread, aligned to 64 bytes. They are good
/// until it asks for the slot again.
float* thread_scratch(ScratchSlot slot, size_t count);

/// Gives the calling thread all that ordinary sizes need in the slots up to `last`, so that it does
/// not allocate when a task of some kind or size first falls to it. Call it only while the thread
/// holds none of those slots.
void reserve_thread_scratch(ScratchSlot last = ScratchSlot::kPartials) noexcept;

/// Frees the calling thread's scratch memory if a huge tensor has made it large.
void trim_thread_scratch();

}  // namespace dynet::detail
