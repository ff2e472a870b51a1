#pragma once

#include <random>

#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/devices/noise/user_engine.h"

namespace dynet::detail {

/// The calling thread's noise and `rndeng`.
struct RandomState {
  static RandomState current() { return {noise_state(), *rndeng}; }
  void make_current() const {
    set_noise_state(noise);
    *rndeng = engine;
  }

  NoiseState noise;
  std::mt19937 engine;
};

}  // namespace dynet::detail
