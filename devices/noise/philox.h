#pragma once

#include "dynet_lite/devices/math/scalar.h"

namespace dynet::math {

// Philox works on 32-bit words held in the low half of 64-bit lanes, and ignores what the high half
// holds. A product is then its own low word, and no round has to repack a vector.
DYNET_FORMULA uint64_t multiply_low_words(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
  // Otherwise nvcc makes a product of 64 bits, at an addition more for each.
  uint64_t product = 0;
  asm("mul.wide.u32 %0, %1, %2;"
      : "=l"(product)
      : "r"(static_cast<uint32_t>(a)), "r"(static_cast<uint32_t>(b)));
  return product;
#else
  return (a & 0xFFFFFFFFU) * (b & 0xFFFFFFFFU);
#endif
}
DYNET_FORMULA uint64_t high_word(uint64_t x) { return x >> 32; }

/// The key of each round of Philox4x32-10 (Salmon et al., "Parallel random numbers: as easy as
/// 1, 2, 3", SC 2011).
template <class Seed>
struct PhiloxKey {
  static constexpr int kRounds = 10;

  DYNET_FORMULA explicit PhiloxKey(Seed seed) {
    for (int round = 0; round < kRounds; ++round) {
      words[round][0] = seed + round * uint64_t{0x9E3779B9U};
      words[round][1] = high_word(seed) + round * uint64_t{0xBB67AE85U};
    }
  }

  Seed words[kRounds][2];
};

/// Turns each of `kCount` counters into four random words. Several at once hide the latency of the
/// multiplications.
template <class Wide, int kCount, class Seed>
DYNET_FORMULA void philox(Wide (&counters)[kCount][4], const PhiloxKey<Seed>& key) {
  DYNET_UNROLL(10)
  for (const auto& round_key : key.words) {
    DYNET_UNROLL(4)
    for (Wide(&words)[4] : counters) {
      const Wide first = multiply_low_words(words[0], Wide(0xD2511F53U));
      const Wide second = multiply_low_words(words[2], Wide(0xCD9E8D57U));
      words[0] = high_word(second) ^ words[1] ^ Wide(round_key[0]);
      words[1] = second;
      words[2] = high_word(first) ^ words[3] ^ Wide(round_key[1]);
      words[3] = first;
    }
  }
}

}  // namespace dynet::math
