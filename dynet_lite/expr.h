#pragma once

// Graphs and DyNet's ops. ops.h has the others too.

#include "dynet_lite/ops/all.h"
