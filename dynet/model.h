#pragma once

#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "dynet/globals.h"
#include "dynet/tensor.h"
#include "dynet/weight-decay.h"
#include "dynet_lite/params/collection.h"
#include "dynet_lite/params/formats/io.h"
