#include "dynet_lite/devices/scratch.h"

#include <algorithm>
#include <utility>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet::detail {
namespace {

thread_local KernelScratch* scoped_scratch = nullptr;

KernelScratch& present_scratch() {
  if (scoped_scratch != nullptr) return *scoped_scratch;
  thread_local KernelScratch own;
  return own;
}

}  // namespace

void KernelScratch::Block::release() {
  if (memory != nullptr) host_device().release(memory, count * sizeof(float), false);
  memory = nullptr;
  count = 0;
}

float* KernelScratch::get(ScratchSlot slot, size_t count) {
  Block& block = blocks_[static_cast<size_t>(slot)];
  if (block.count < count) {
    const size_t grown = std::max(count, 2 * block.count);
    void* memory = host_device().allocate(grown * sizeof(float), false);
    block.release();
    block.memory = static_cast<float*>(memory);
    block.count = grown;
  }
  return block.memory;
}

void KernelScratch::reserve(size_t count, ScratchSlot last) {
  for (int slot = 0; slot <= static_cast<int>(last); ++slot)
    get(static_cast<ScratchSlot>(slot), count);
}

void KernelScratch::trim(size_t count) {
  for (Block& block : blocks_) {
    if (block.count > count) block.release();
  }
}

ScratchScope::ScratchScope(KernelScratch& scratch)
    : saved_(std::exchange(scoped_scratch, &scratch)) {}

ScratchScope::~ScratchScope() { scoped_scratch = saved_; }

float* thread_scratch(ScratchSlot slot, size_t count) { return present_scratch().get(slot, count); }

void reserve_thread_scratch(ScratchSlot last) noexcept {
  constexpr size_t kFloats = 576 << 10;
  try {
    present_scratch().reserve(kFloats, last);
  } catch (const out_of_memory&) {
    return;  // The kernel that needs it will ask again, and report that.
  }
}

void trim_thread_scratch() {
  constexpr size_t kMostFloats = size_t{4} << 20;
  present_scratch().trim(kMostFloats);
}

}  // namespace dynet::detail
