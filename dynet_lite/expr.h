#pragma once

// Graphs and every op of floats. Ops that make indices in the graph are in indices.h.

#include "dynet_lite/ops/all.h"
