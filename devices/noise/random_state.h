#pragma once

#include <random>

#include "dynet_lite/devices/noise/streams.h"

namespace dynet::detail {

/// The calling thread's noise and `rndeng`.
struct RandomState {
  static RandomState current();
  void make_current() const;

  NoiseState noise;
  std::mt19937 engine;
};

}  // namespace dynet::detail
