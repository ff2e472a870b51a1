#pragma once

// Exchanging weights with PyTorch, JAX and NumPy.

#include "dynet_lite/params/formats/safetensors.h"
