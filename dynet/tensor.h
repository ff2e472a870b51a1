#pragma once

#include <initializer_list>
#include <vector>

#include "dynet/device-structs.h"
#include "dynet/dim.h"
#include "dynet/except.h"
#include "dynet/globals.h"
#include "dynet_lite/devices/tensor.h"
#include "dynet_lite/devices/tensor_tools.h"
