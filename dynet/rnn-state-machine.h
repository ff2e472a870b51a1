#pragma once

#include "dynet_lite/builders/rnn.h"
