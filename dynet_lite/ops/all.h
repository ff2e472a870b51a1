#pragma once

// DyNet's ops. Each takes a minibatch, and an argument with a minibatch of 1 serves every example.

#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/graph/graph.h"
#include "dynet_lite/ops/elementwise.h"
#include "dynet_lite/ops/images.h"
#include "dynet_lite/ops/inputs.h"
#include "dynet_lite/ops/linear_algebra.h"
#include "dynet_lite/ops/losses.h"
#include "dynet_lite/ops/lstm.h"
#include "dynet_lite/ops/moments.h"
#include "dynet_lite/ops/products.h"
#include "dynet_lite/ops/random.h"
#include "dynet_lite/ops/ranking.h"
#include "dynet_lite/ops/sequences.h"
#include "dynet_lite/ops/shaping.h"
#include "dynet_lite/ops/softmax.h"
#include "dynet_lite/ops/sums.h"
