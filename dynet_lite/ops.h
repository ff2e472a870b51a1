#pragma once

// Every op: DyNet's, and those that it lacks. A DyNet program may define these names itself, so
// expr.h leaves them out.

#include "dynet_lite/ops/activations.h"
#include "dynet_lite/ops/all.h"
#include "dynet_lite/ops/attention.h"
#include "dynet_lite/ops/comparisons.h"
#include "dynet_lite/ops/convolution.h"
#include "dynet_lite/ops/cross_entropy.h"
#include "dynet_lite/ops/gamma.h"
#include "dynet_lite/ops/indices.h"
#include "dynet_lite/ops/normalization.h"
#include "dynet_lite/ops/set_input.h"
