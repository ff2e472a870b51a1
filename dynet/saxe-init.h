#pragma once

#include "dynet/tensor.h"

namespace dynet {

/// Makes `x` a random orthonormal matrix, times `gain`.
inline void orthonormal_random(unsigned /*rows*/, float gain, Tensor& x) {
  TensorTools::randomize_orthonormal(x, gain);
}

}  // namespace dynet
