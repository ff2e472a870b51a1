#pragma once

#include <cstring>
#include <initializer_list>
#include <type_traits>
#include <vector>

#include "dynet/except.h"
#include "dynet_lite/devices/dim.h"
