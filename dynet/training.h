#pragma once

#include "dynet/model.h"
#include "dynet/shadow-params.h"
#include "dynet_lite/train/trainers.h"
