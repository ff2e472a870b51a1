#pragma once

// Evolution strategies, their samplers and their configuration.

#include "dynet_lite/train/evolution/clip_up.h"
#include "dynet_lite/train/evolution/es_trainer.h"
#include "dynet_lite/train/evolution/feature_dropout.h"
#include "dynet_lite/train/evolution/function_search.h"
#include "dynet_lite/train/evolution/global_random.h"
