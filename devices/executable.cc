#include "dynet_lite/devices/executable.h"

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/layout.h"

namespace dynet::detail {

Executable::Executable() : memory_(host_device()) {}

void Executable::clear() {
  steps_.clear();
  memory_.reset();
  register_count_ = 0;
}

const Layout* Executable::keep(const Layout& layout) { return memory_.create<Layout>(layout); }

float* Executable::registers(size_t count) {
  if (count > register_count_) {
    registers_ = memory_.floats(count);
    register_count_ = count;
  }
  return registers_;
}

void* Executable::allocate(size_t bytes) { return memory_.allocate(bytes); }

void Executable::append(Step step) { steps_.push_back(step); }

}  // namespace dynet::detail
