#pragma once

#include <cstddef>

#include "dynet_lite/devices/noise/noise.h"

namespace dynet::cpu::DYNET_ISA {

/// Device::fill_noise, on the calling thread.
void noise_run(float* to, size_t count, const detail::Distribution& distribution,
               const detail::NoiseKey& key, uint64_t first);

}  // namespace dynet::cpu::DYNET_ISA
