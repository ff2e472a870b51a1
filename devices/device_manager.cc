#include "dynet_lite/devices/device_manager.h"

#include "dynet_lite/devices/util/error.h"

namespace dynet {

Device* default_device = nullptr;

DeviceManager::DeviceManager() : devices_{&detail::host_device()} {}

Device* DeviceManager::get(size_t index) const {
  detail::require(index < devices_.size(), "DeviceManager::get: index ", index,
                  " is out of range for ", devices_.size(), " devices");
  return devices_[index];
}

Device* DeviceManager::get_global_device(const std::string& name) const {
  if (name.empty()) return &detail::device_or_default(nullptr);
  std::string names;
  for (Device* device : devices_) {
    if (device->name == name) return device;
    names += (names.empty() ? "" : ", ") + device->name;
  }
  detail::fail<std::runtime_error>("get_global_device: there is no device \"", name, "\" among ",
                                   names, "; name the GPUs to use in --dynet-devices");
}

void DeviceManager::use_gpus(const std::vector<Device*>& gpus) {
  devices_ = gpus;
  devices_.push_back(&detail::host_device());
  default_device = devices_.front();
}

DeviceManager* get_device_manager() {
  static DeviceManager manager;
  return &manager;
}

std::vector<Device*>& detail::substitute_gpus() {
  static std::vector<Device*> gpus;
  return gpus;
}

}  // namespace dynet
