#include "dynet_lite/devices/device.h"

namespace dynet {

Device::Device(int id, DeviceType kind, const char* device_name)
    : device_id(id), type(kind), name(device_name) {}

Device::~Device() = default;

void Device::multiply_and_run(const detail::Product& product, const detail::Program& epilogue) {
  multiply(product);
  run(epilogue);
}

bool Device::lower(const detail::Program& /*program*/, detail::Executable& /*executable*/) {
  return false;
}

bool Device::lower(const detail::Product& /*product*/, detail::Executable& /*executable*/) {
  return false;
}

double Device::squared_gradient_norm(const detail::UpdateTarget& target) {
  double sum = 0;
  squared_gradient_norms({&target, 1}, &sum);
  return sum;
}

}  // namespace dynet
