#include "dynet_lite/devices/cpu/host_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "dynet_lite/devices/system/system.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet::cpu {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;

[[noreturn]] void reject(size_t bytes) {
  detail::fail<out_of_memory>("CPU: cannot allocate ", bytes,
                              " bytes; use a smaller model, minibatch or graph");
}

void* allocate_private(size_t bytes) {
  const size_t alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, std::max(bytes, kCacheLine)) != 0) reject(bytes);
  // A product walks down many columns at once, which small pages turn into TLB misses.
  if (bytes >= kHugePage) os::prefer_huge_pages(memory, bytes);
  return memory;
}

struct Scratch {
  /// A static destructor may still run a kernel on this thread, so it must be left empty.
  ~Scratch() { release(); }
  void release() {
    std::free(memory);
    memory = nullptr;
    count = 0;
  }

  float* volatile memory = nullptr;
  volatile size_t count = 0;
};

thread_local Scratch slots[static_cast<size_t>(ScratchSlot::kCount)];

}  // namespace

HostMemoryDevice::HostMemoryDevice() : Device(0, DeviceType::CPU, "CPU") {}

HostMemoryDevice::~HostMemoryDevice() = default;

void* HostMemoryDevice::allocate(size_t bytes, bool shared) {
  if (!shared) return allocate_private(bytes);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) reject(bytes);  // NOLINT(performance-no-int-to-ptr): POSIX's macro
  return memory;
}

void HostMemoryDevice::release(void* memory, size_t bytes, bool shared) {
  if (shared) {
    munmap(memory, bytes);
  } else {
    std::free(memory);
  }
}

void HostMemoryDevice::copy(void* to, const void* from, size_t bytes) {
  if (bytes > 0) std::memmove(to, from, bytes);
}

float* thread_scratch(ScratchSlot slot, size_t count) {
  Scratch& scratch = slots[static_cast<size_t>(slot)];
  if (scratch.count < count) {
    const size_t grown = std::max(count, 2 * scratch.count);
    void* memory = allocate_private(grown * sizeof(float));
    std::free(scratch.memory);
    scratch.memory = static_cast<float*>(memory);
    scratch.count = grown;
  }
  return scratch.memory;
}

void reserve_thread_scratch(ScratchSlot last) noexcept {
  constexpr size_t kFloats = 576 << 10;
  try {
    for (int slot = 0; slot <= static_cast<int>(last); ++slot) {
      thread_scratch(static_cast<ScratchSlot>(slot), kFloats);
    }
  } catch (const out_of_memory&) {
    return;  // The kernel that needs it will ask again, and report that.
  }
}

size_t l2_cache_bytes() {
  constexpr size_t kSmallest = size_t{256} << 10;
  static const size_t bytes = os::l2_cache_bytes();
  return bytes > 0 ? std::max(bytes, kSmallest) : 2 * kSmallest;
}

}  // namespace dynet::cpu

void dynet::detail::trim_thread_scratch() {
  constexpr size_t kMostFloats = size_t{4} << 20;
  for (cpu::Scratch& scratch : cpu::slots) {
    if (scratch.count > kMostFloats) scratch.release();
  }
}
