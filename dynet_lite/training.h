#pragma once

// With dynet_lite/expr.h, all that a training loop needs. The pair compiles faster than DyNet's
// header names, which must also bring in each standard header that DyNet's programs count on.

#include "dynet_lite/runtime/init.h"
#include "dynet_lite/train/trainers.h"
