#pragma once

// Evolution strategies, their samplers and their configuration.

#include "dynet_lite/evolution/es_trainer.h"
#include "dynet_lite/evolution/minimize_function.h"
#include "dynet_lite/evolution/samplers/global_random.h"
#include "dynet_lite/train/clip_up.h"
