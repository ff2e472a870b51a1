#pragma once

// Indices that are computed in the graph, for lookup, pick and labels.

#include "dynet_lite/ops/all.h"
#include "dynet_lite/ops/indices.h"
