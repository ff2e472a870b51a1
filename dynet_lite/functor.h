#pragma once

// An elementwise op of your own, which batches and fuses like those built in:
//
//   struct Softplus {
//     static constexpr const char* name = "softplus";
//     static float value(float x) { return std::log1p(std::exp(x)); }
//     static float slope(float x, float /*y*/) { return 1 / (1 + std::exp(-x)); }
//   };
//   Expression y = apply_functor(Softplus{}, x);
//
// devices/functor.h gives the whole form. The functions are called from any thread, perhaps more
// than once for an element, and must neither throw nor keep state. They run on the CPU: on a GPU,
// the arguments are copied there and the result back.

#include "dynet_lite/ops/functor.h"
