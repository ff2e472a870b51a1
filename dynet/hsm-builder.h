#pragma once

#include "dynet/cfsm-builder.h"
#include "dynet_lite/builders/tree_softmax.h"
