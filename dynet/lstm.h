#pragma once

#include "dynet/rnn.h"
#include "dynet_lite/builders/coupled_lstm.h"
#include "dynet_lite/builders/lstm.h"
