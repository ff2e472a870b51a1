#pragma once

#include <cmath>
#include <iostream>
#include <stdexcept>

#include "dynet_lite/params/weight_decay.h"
