#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "dynet/except.h"
#include "dynet_lite/text/dict.h"
