#pragma once

#include <string>
#include <vector>

#include "dynet_lite/devices/device.h"

namespace dynet {

/// Where parameters and inputs go unless told otherwise. Null stands for the CPU.
extern Device* default_device;

/// The devices in use: the GPUs that `initialize` was asked for, and then the CPU.
class DeviceManager {
 public:
  /// The device at a position in get_devices().
  Device* get(size_t index) const;
  /// How many devices are in use, the CPU included.
  size_t num_devices() const { return devices_.size(); }
  /// The GPUs in use, and then the CPU.
  const std::vector<Device*>& get_devices() const { return devices_; }
  /// The device of that name; the default device for "".
  Device* get_global_device(const std::string& name) const;
  /// Puts these GPUs in the place of those in use, and makes the first device the default.
  void use_gpus(const std::vector<Device*>& gpus);

 private:
  friend DeviceManager* get_device_manager();
  DeviceManager();

  std::vector<Device*> devices_;
};

/// The one list of the process.
DeviceManager* get_device_manager();

namespace detail {

/// The CPU, on the best instruction set that it has or the one that DYNET_ISA names.
Device& host_device();

/// If not empty, `initialize` takes these for the machine's GPUs. For tests.
std::vector<Device*>& substitute_gpus();

/// `device`, or the default if it is null.
inline Device& device_or_default(Device* device) {
  if (device != nullptr) return *device;
  return default_device != nullptr ? *default_device : host_device();
}

}  // namespace detail
}  // namespace dynet
