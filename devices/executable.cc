#include "dynet_lite/devices/executable.h"

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/layout.h"
#include "dynet_lite/devices/loop.h"

namespace dynet::detail {

Executable::Executable() : memory_(host_device()) {}

void Executable::clear() {
  steps_.clear();
  memory_.reset();
  register_count_ = 0;
}

void Executable::enclose(size_t first, const Loop& loop) {
  const size_t count = steps_.size() - first;
  const Span<Step> body(memory_.copy_of<Step>({steps_.data() + first, count}), count);
  steps_.resize(first);
  add([loop, body] {
    loop.for_each_step([&] {
      for (const Step& step : body) step.call(step.closure);
      return goes_on(loop.running);
    });
  });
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
