#pragma once

#include "dynet/tensor.h"
#include "dynet_lite/train/shadow.h"
