#pragma once

// Schedules for a trainer's learning rate.

#include "dynet_lite/train/schedules.h"
