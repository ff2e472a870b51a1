#pragma once

#include "dynet/tensor.h"
#include "dynet_lite/params/shadow.h"
