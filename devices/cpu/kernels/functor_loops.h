#pragma once

#include "dynet_lite/devices/functor.h"

namespace dynet::cpu::DYNET_ISA {

/// The vector loops of the built-in functors, by Functor::index.
extern const detail::FunctorLoops* const kFunctorLoops;

}  // namespace dynet::cpu::DYNET_ISA
