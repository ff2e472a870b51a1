#pragma once

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "dynet/device-structs.h"
#include "dynet/init.h"
#include "dynet/model.h"
#include "dynet/tensor.h"
#include "dynet_lite/graph/graph.h"
