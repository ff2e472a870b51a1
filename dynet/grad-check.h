#pragma once

#include "dynet/expr.h"
#include "dynet_lite/grad_check.h"
