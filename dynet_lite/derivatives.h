#pragma once

// grad, vjp, jvp, hvp and jacobian: derivatives as expressions.

#include "dynet_lite/ops.h"
#include "dynet_lite/ops/derivatives.h"
