#include "dynet_lite/devices/cpu/kernels/simd_device.h"

namespace dynet::cpu::DYNET_ISA {

Device& device() {
  // Never destroyed: parameters with static storage release their memory through it at exit.
  static auto* const instance = new SimdDevice;
  return *instance;
}

}  // namespace dynet::cpu::DYNET_ISA
