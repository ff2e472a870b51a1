#pragma once

#include <Eigen/Eigen>

#include "dynet/tensor.h"
#include "dynet_lite/eigen.h"
