#pragma once

// The examples of a data set in a seeded order.

#include "dynet_lite/train/minibatches.h"
