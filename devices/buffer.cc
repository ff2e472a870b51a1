#include "dynet_lite/devices/buffer.h"

#include <cstdint>

#include "dynet_lite/devices/system/system.h"

namespace dynet::detail {

Buffer Buffer::zeros(Device& device, size_t count, bool shared) {
  Buffer buffer(device, count * sizeof(float), shared);
  if (device.type != DeviceType::CPU) {
    device.fill(buffer.floats(), count, 0.F);
  } else if (!shared) {  // Shared memory comes fresh from the system.
    os::zero_lazily(buffer.data(), buffer.bytes());
  }
  return buffer;
}

void Buffer::make_resident() const {
  constexpr size_t kHugePage = size_t{2} << 20;
  if (bytes() < kHugePage || memory_.get_deleter().device->type != DeviceType::CPU) return;
  for (size_t offset = 0; offset < bytes(); offset += kHugePage)
    __atomic_fetch_or(static_cast<volatile uint8_t*>(data()) + offset, 0, __ATOMIC_RELAXED);
}

}  // namespace dynet::detail
