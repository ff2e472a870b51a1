#pragma once

#include "dynet/tensor.h"
#include "dynet_lite/devices/tensor_tools.h"
