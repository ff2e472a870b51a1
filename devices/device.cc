#include "dynet_lite/devices/device.h"

namespace dynet {

Device::Device(int id, DeviceType kind, const char* device_name)
    : device_id(id), type(kind), name(device_name) {}

Device::~Device() = default;

}  // namespace dynet
