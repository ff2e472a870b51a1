#pragma once

// Loops whose body is built once: whole episodes and long sequences as one node.

#include "dynet_lite/expr.h"
#include "dynet_lite/ops/scan.h"
