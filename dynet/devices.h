#pragma once

#include <exception>
#include <string>
#include <unordered_map>

#include "dynet/device-structs.h"
#include "dynet/except.h"
#include "dynet/globals.h"
#include "dynet_lite/devices/device_manager.h"
