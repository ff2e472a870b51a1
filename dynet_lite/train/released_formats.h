#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "dynet_lite/train/state_archive.h"

namespace dynet::detail {

/// How much of a strategy's name version 1 of an ESTrainer's state kept.
constexpr size_t kEsNameLength = 63;

/// Reads what follows the magic number and the version in version 1 of an ESTrainer's state. The
/// normalizer and the strategy come next, as their transfer_state lists them.
void read_es_header_version_1(StateArchive& archive, std::string& strategy, uint64_t& weights,
                              uint64_t& seed, uint64_t& generation);

}  // namespace dynet::detail
