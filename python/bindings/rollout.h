#pragma once

#include <dynet_lite/es.h>

#include "module.h"

namespace dynet::python {

/// Runs a Python function on a rollout, and gives each member the reward that it returns.
void run_rollout(const nb::callable& simulation, Rollout& rollout);

}  // namespace dynet::python
