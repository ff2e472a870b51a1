#include "dynet_lite/devices/noise/user_engine.h"

#include "dynet_lite/devices/util/error.h"

namespace dynet {
namespace {

// Made early, so that the program's own static objects may draw from it.
[[gnu::init_priority(101)]] std::mt19937 default_engine{std::random_device()()};

}  // namespace

std::mt19937* rndeng = &default_engine;

float rand01() { return static_cast<float>((*rndeng)() >> 8) * 0x1p-24F; }

int rand0n(int n) {
  detail::require<std::runtime_error>(n > 0, "rand0n: there is no integer from 0 to below ", n);
  return std::uniform_int_distribution<int>(0, n - 1)(*rndeng);
}

float rand_normal() { return std::normal_distribution<float>()(*rndeng); }

}  // namespace dynet
