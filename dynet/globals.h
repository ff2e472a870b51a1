#pragma once

#include <random>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/timer.h"
