#pragma once

#include "dynet_lite/devices/primitives.h"

namespace dynet::cpu::DYNET_ISA {

/// Device::multiply for a batch of one, on the calling thread.
void multiply_here(const detail::Product& product);

}  // namespace dynet::cpu::DYNET_ISA
