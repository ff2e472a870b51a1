#pragma once

#include <cstdint>

#include "dynet_lite/devices/util/keyed_word.h"

namespace dynet::detail {

/// The independent uses of a search's seed.
enum SeedUse : uint8_t { kDirectionSeed, kColumnSeed, kGraphSeed, kEpisodeSeed, kRestartSeed };

}  // namespace dynet::detail
