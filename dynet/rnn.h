#pragma once

#include "dynet/expr.h"
#include "dynet_lite/builders/rnn.h"
#include "dynet_lite/builders/simple_rnn.h"
