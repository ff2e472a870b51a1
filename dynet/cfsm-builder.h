#pragma once

#include "dynet/dict.h"
#include "dynet/expr.h"
#include "dynet_lite/builders/softmax.h"
#include "dynet_lite/builders/tree_softmax.h"
