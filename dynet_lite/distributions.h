#pragma once

// Probability distributions whose parameters are expressions.

#include "dynet_lite/distributions/continuous.h"
#include "dynet_lite/distributions/discrete.h"
#include "dynet_lite/ops.h"
