#pragma once

// From random words to samples. Only operations that IEEE 754 rounds exactly are used, and none is
// fused, so every device gives the same bits. Those bits are part of the API.

#include "dynet_lite/devices/math/exponential.h"
#include "dynet_lite/devices/noise/noise.h"

namespace dynet::math {

/// Noise comes in groups of 64 elements, from 16 consecutive counters of four words. Element i of a
/// group is word i / 16 of counter i % 16, whatever the width of a vector.
inline constexpr unsigned kNoiseCounters = 16;
inline constexpr unsigned kNoiseGroup = 4 * kNoiseCounters;

/// In [0, 1).
template <class Word>
DYNET_FORMULA auto half_open_unit(Word word) {
  return from_signed(word >> 8) * 0x1p-24F;
}

/// In (0, 1), and symmetric about 1/2.
template <class Word>
DYNET_FORMULA auto open_unit(Word word) {
  return from_signed((word >> 8) | 1U) * 0x1p-24F;
}

/// Box and Muller's transform. 31 bits of radius reach 6.6 standard deviations.
template <class Word, class T>
DYNET_FORMULA void standard_normals(Word radius_word, Word angle_word, T& first, T& second) {
  const T radius = sqrt(log_of_normal(from_signed((radius_word >> 1) | 1U), T(31.F)) * -2.F);
  // 30 bits give an angle within 45 degrees of an axis, and two more pick the axis.
  const T angle = from_signed(angle_word << 2) * (0.785398163F * 0x1p-31F);
  const T square = angle * angle;
  const T sine =
      angle * portable_polynomial(square, 1.F, -0.166666552F, 0.00833219197F, -0.000195187909F);
  const T cosine = portable_polynomial(square, 1.F, -0.499998957F, 0.041656334F, -0.00135982293F);
  const T along = from_bits(bits_of(radius * cosine) ^ (angle_word & kSignBit));
  const T across = radius * sine;
  const auto swapped = top_bit_set(angle_word << 1);
  first = select(swapped, across, along);
  second = select(swapped, along, across);
}

/// The inverse of the normal distribution function, over the mass within 2 of the mean.
template <class Word>
DYNET_FORMULA auto standard_truncated_normal(Word word) {
  using T = decltype(open_unit(word));
  const T mass = (open_unit(word) * 2.F - 1.F) * 0.954499736F;
  const T w = -log_of_normal(1.F - mass * mass, T(0.F));
  const T z = mass * portable_polynomial(w, 1.25331473F, 0.328099072F, 0.0164154116F,
                                         -0.00343674398F, -8.89316798e-05F, 4.43458594e-05F);
  return max(min(z, T(2.F)), T(-2.F));
}

template <class Word>
DYNET_FORMULA auto standard_gumbel(Word word) {
  using T = decltype(open_unit(word));
  return -log_of_normal(-log_of_normal(open_unit(word), T(0.F)), T(0.F));
}

/// The four samples of one counter.
template <detail::Distribution::Kind kKind, class Word, class T>
DYNET_FORMULA void samples_of(const Word (&words)[4], float location, float scale,
                              T (&samples)[4]) {
  using Kind = detail::Distribution::Kind;
  if constexpr (kKind == Kind::kNormal) {
    standard_normals(words[0], words[1], samples[0], samples[1]);
    standard_normals(words[2], words[3], samples[2], samples[3]);
  }
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    if constexpr (kKind == Kind::kBernoulli) {
      samples[i] = select(half_open_unit(words[i]) < location, T(scale), T(0.F));
    } else {
      if constexpr (kKind == Kind::kUniform) samples[i] = half_open_unit(words[i]);
      if constexpr (kKind == Kind::kTruncatedNormal)
        samples[i] = standard_truncated_normal(words[i]);
      if constexpr (kKind == Kind::kGumbel) samples[i] = standard_gumbel(words[i]);
      samples[i] = samples[i] * scale + location;
    }
  }
}

}  // namespace dynet::math
