#include "dynet_lite/devices/device.h"

#include <cstring>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/loop.h"
#include "dynet_lite/devices/noise/noise.h"
#include "dynet_lite/devices/update.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/keyed_word.h"

namespace dynet {

Device::Device(int id, DeviceType kind, const char* device_name)
    : device_id(id), type(kind), name(device_name) {}

Device::~Device() = default;

void Device::prefetch(const float* /*values*/, size_t /*count*/) {}

void Device::multiply_and_run(const detail::Product& product, const detail::Program& epilogue) {
  multiply(product);
  run(epilogue);
}

void Device::rank_pairs(const detail::PairRanking& /*ranking*/, float* /*advantages*/) {
  detail::fail<std::logic_error>(name, " leaves the ranking of a population to its ESTrainer");
}

void Device::repeat(const detail::Loop& loop, FunctionRef<void()> body) {
  // Reading the flags waits for a GPU.
  const uint32_t period = type == DeviceType::CPU ? 1 : 16;
  loop.for_each_step([&] {
    body();
    if (loop.running.empty() || (*loop.counter + 1) % period != 0) return true;
    const detail::HostView flags(*this, loop.running.data(), loop.running.size());
    return detail::goes_on({flags.data(), loop.running.size()});
  });
}

void Device::fold_in(const float* draws, size_t count, const uint32_t* step, float* to) {
  for (size_t i = 0; i < count * detail::kDrawWords; i += detail::kDrawWords) {
    detail::Draw draw{};
    std::memcpy(static_cast<void*>(&draw), draws + i, sizeof draw);
    draw.key.seed = detail::keyed_word(draw.key.seed, *step);
    std::memcpy(to + i, &draw, sizeof draw);
  }
}

std::unique_ptr<detail::MemberKernel> Device::compile(const detail::Trace& /*trace*/) {
  return nullptr;
}

bool Device::lower(const detail::Program& /*program*/, detail::Executable& /*executable*/) {
  return false;
}

bool Device::lower(const detail::Product& /*product*/, detail::Executable& /*executable*/) {
  return false;
}

double Device::squared_gradient_norm(const detail::UpdateTarget& target) {
  double sum = 0;
  if (target.row_size > 0) squared_gradient_norms({&target, 1}, &sum);
  return sum;
}

}  // namespace dynet
