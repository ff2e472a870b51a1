#pragma once

// From random words to samples. Only operations that IEEE 754 rounds exactly are used, and each
// fusion is spelled out, so every device gives the same bits. Those bits are part of the API. The
// polynomials are good to about 1e-6, which no sample of any feasible size can tell from exact.

#include "dynet_lite/devices/math/scalar.h"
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

/// c0 + x * (c1 + x * (...)).
template <class T, class... Rest>
DYNET_FORMULA T fused_polynomial([[maybe_unused]] T x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return T(c0);
  } else {
    return fused_mul_add(x, fused_polynomial(x, rest...), T(c0));
  }
}

/// kFactor * log(x / 2^kShift), for a positive and normal x.
template <int kFactor, unsigned kShift = 0, class T>
DYNET_FORMULA T scaled_log(T x) {
  const Binade<T> parts = binade_of<kShift>(x);
  const T ratio =
      fused_polynomial(parts.fraction, kFactor * 1.F, kFactor * -0.500008464F,
                       kFactor * 0.333192199F, kFactor * -0.249191359F, kFactor * 0.204492182F,
                       kFactor * -0.185870379F, kFactor * 0.119483925F);
  return fused_mul_add(parts.fraction, ratio,
                       parts.exponent_field * (kFactor * 0.693147181F * 0x1p-23F));
}

/// Box and Muller's transform. 31 bits of radius reach 6.6 standard deviations.
template <class Word, class Setting, class T>
DYNET_FORMULA void normals(Word radius_word, Word angle_word, Setting mean, Setting stddev,
                           T& first, T& second) {
  const T length = sqrt(scaled_log<-2, 31>(from_signed((radius_word >> 1) | 1U))) * stddev;
  // The angle covers half of the circle, and its last bit, which rounding drops, picks the half.
  const T radius = from_bits(bits_of(length) ^ (angle_word << 31));
  const T angle = from_signed(angle_word) * (1.57079633F * 0x1p-31F);
  const T square = angle * angle;
  const T sine = angle * fused_polynomial(square, 0.999996603F, -0.166648254F, 0.00830630492F,
                                          -0.000183632306F);
  const T cosine =
      fused_polynomial(square, 1.F, -0.499999315F, 0.0416639633F, -0.00138557085F, 2.31890335e-05F);
  first = fused_mul_add(radius, cosine, T(mean));
  second = fused_mul_add(radius, sine, T(mean));
}

/// The inverse of the normal distribution function, over the mass within 2 of the mean.
template <class Word>
DYNET_FORMULA auto standard_truncated_normal(Word word) {
  using T = decltype(open_unit(word));
  const T mass = (open_unit(word) * 2.F - 1.F) * 0.954499736F;
  const T w = scaled_log<-1>(1.F - mass * mass);
  const T z = mass * fused_polynomial(w, 1.25331473F, 0.328099072F, 0.0164154116F, -0.00343674398F,
                                      -8.89316798e-05F, 4.43458594e-05F);
  return max(min(z, T(2.F)), T(-2.F));
}

template <class Word>
DYNET_FORMULA auto standard_gumbel(Word word) {
  return scaled_log<-1>(scaled_log<-1>(open_unit(word)));
}

/// The four samples of one counter. The settings are those of a Distribution.
template <detail::Distribution::Kind kKind, class Word, class Settings, class T>
DYNET_FORMULA void samples_of(const Word (&words)[4], const Settings& distribution,
                              T (&samples)[4]) {
  using Kind = detail::Distribution::Kind;
  const auto location = distribution.location;
  const auto scale = distribution.scale;
  if constexpr (kKind == Kind::kNormal) {
    normals(words[0], words[1], location, scale, samples[0], samples[1]);
    normals(words[2], words[3], location, scale, samples[2], samples[3]);
  } else {
    DYNET_UNROLL(4)
    for (int i = 0; i < 4; ++i) {
      if constexpr (kKind == Kind::kBernoulli) {
        samples[i] = select(half_open_unit(words[i]) < location, T(scale), T(0.F));
      } else if constexpr (kKind == Kind::kUniform) {
        samples[i] = min(half_open_unit(words[i]) * scale + location, T(distribution.highest));
      } else if constexpr (kKind == Kind::kTruncatedNormal) {
        samples[i] = standard_truncated_normal(words[i]) * scale + location;
      } else {
        samples[i] = standard_gumbel(words[i]) * scale + location;
      }
    }
  }
}

}  // namespace dynet::math
