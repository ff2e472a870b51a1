#pragma once

#include "dynet/dynet.h"

namespace dynet {

/// Has no effect: the scheduler optimises every graph as it runs.
inline void graph_optimize(ComputationGraph* /*cg*/) {}

}  // namespace dynet
