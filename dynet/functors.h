#pragma once

// DyNet kept the internals of its own ops here. Programs include it for the standard headers
// and these two macros.

#include <cmath>
#include <cstdint>
#include <limits>

/// Marks a function that DyNet also compiled for a GPU. Your own functions run on the host here.
#define DYNET_DEVICE_FUNC
/// The least normal float, at which binary_log_loss clamps.
#define DYNET_DEVICE_MIN std::numeric_limits<float>::min()
