#include "dynet_lite/devices/noise/random_state.h"

#include "dynet_lite/devices/noise/user_engine.h"

namespace dynet::detail {

RandomState RandomState::current() { return {noise_state(), *rndeng}; }

void RandomState::make_current() const {
  set_noise_state(noise);
  *rndeng = engine;
}

}  // namespace dynet::detail
