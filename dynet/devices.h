#pragma once

#include <exception>
#include <string>
#include <unordered_map>

#include "dynet/device-structs.h"
#include "dynet/except.h"
#include "dynet/globals.h"
#include "dynet_lite/devices/device_manager.h"

namespace dynet {

/// Has no effect: there are no pools of a fixed size to report on.
inline void show_pool_mem_info() {}

}  // namespace dynet
