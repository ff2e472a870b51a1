#include "dynet_lite/devices/cpu/host_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "dynet_lite/devices/system/system.h"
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

size_t l2_cache_bytes() {
  constexpr size_t kSmallest = size_t{256} << 10;
  static const size_t bytes = os::l2_cache_bytes();
  return bytes > 0 ? std::max(bytes, kSmallest) : 2 * kSmallest;
}

}  // namespace dynet::cpu
