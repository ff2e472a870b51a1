#pragma once

#include "dynet/lstm.h"
#include "dynet_lite/builders/tree_lstm.h"
