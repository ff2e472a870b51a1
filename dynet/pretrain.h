#pragma once

#include "dynet/dict.h"
#include "dynet/model.h"
#include "dynet_lite/text/embeddings.h"
