#include "dynet_lite/devices/arrays.h"

#include <algorithm>
#include <cmath>

#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/program.h"

namespace dynet::detail {

void copy_between(Device& to_device, float* to, Device& from_device, const float* from,
                  size_t count) {
  Device& carrier = to_device.type == DeviceType::CPU ? from_device : to_device;
  carrier.copy(to, from, count * sizeof(float));
}

void scale(Device& device, const float* from, float factor, float* to, size_t count) {
  Program program(count, 1);
  program.store(to, program.map(functor_of<math::Scale>(), program.load(from), factor));
  device.run(program);
}

bool all_finite(Device& device, const float* values, size_t count) {
  const HostView<float> host(device, values, count);
  return std::all_of(host.data(), host.data() + count, [](float x) { return std::isfinite(x); });
}

}  // namespace dynet::detail
