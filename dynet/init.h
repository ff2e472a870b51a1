#pragma once

#include <string>
#include <vector>

#include "dynet_lite/runtime/init.h"
