#pragma once

#include "dynet_lite/devices/device.h"
#include "dynet_lite/devices/tensor.h"
