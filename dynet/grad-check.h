#pragma once

#include "dynet/expr.h"
#include "dynet_lite/graph/grad_check.h"
