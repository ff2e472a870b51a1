#pragma once

// A graph that is compiled once and run many times: for inference, or for a whole training step.

#include "dynet_lite/function/function.h"
