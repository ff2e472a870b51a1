#pragma once

#include "dynet/dynet.h"
#include "dynet_lite/expr.h"
