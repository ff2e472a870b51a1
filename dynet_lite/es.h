#pragma once

// Evolution strategies, their samplers and their configuration.

#include "dynet_lite/evolution/es_trainer.h"
#include "dynet_lite/evolution/feature_dropout.h"
#include "dynet_lite/evolution/function_search.h"
#include "dynet_lite/evolution/global_random.h"
#include "dynet_lite/train/clip_up.h"
