#pragma once

#include <cstdint>

namespace dynet::detail {

/// Word `index` of the SplitMix64 sequence that starts at `seed`, for any type of 64 bits.
template <class Wide>
Wide split_mix(const Wide& seed, const Wide& index) {
  Wide word = seed + (index + 1) * 0x9E3779B97F4A7C15U;
  word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9U;
  word = (word ^ (word >> 27)) * 0x94D049BB133111EBU;
  return word ^ (word >> 31);
}

/// A word that depends on both numbers. Nest it to key on several.
inline uint64_t keyed_word(uint64_t seed, uint64_t index) { return split_mix(seed, index); }

}  // namespace dynet::detail
