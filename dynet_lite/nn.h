#pragma once

// Layers with PyTorch's formulas, defaults, parameter names and stored layouts, and every op.

#include "dynet_lite/evolution/normalizer_layer.h"
#include "dynet_lite/nn/conv.h"
#include "dynet_lite/nn/linear.h"
#include "dynet_lite/nn/noisy.h"
#include "dynet_lite/nn/norm.h"
#include "dynet_lite/nn/recurrent.h"
#include "dynet_lite/nn/transformer.h"
#include "dynet_lite/ops.h"
#include "dynet_lite/safetensors.h"
