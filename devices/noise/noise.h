#pragma once

#include <cstdint>
#include <limits>

namespace dynet::detail {

/// Names an endless sequence of noise: element i is a pure function of the key and i.
struct NoiseKey {
  uint64_t seed = 0;
  uint64_t stream = 0;
};

/// What random words are turned into.
struct Distribution {
  enum class Kind : uint32_t { kUniform, kBernoulli, kNormal, kTruncatedNormal, kGumbel };

  /// `left` plus `right - left` times a multiple of 2^-24 below 1, and never rounded up to `right`.
  static Distribution uniform(float left, float right);
  /// `value` with probability p, else 0.
  static Distribution bernoulli(float p, float value) { return {Kind::kBernoulli, p, value}; }
  static Distribution normal(float mean, float stddev) { return {Kind::kNormal, mean, stddev}; }
  /// The part of that normal distribution which lies within two `stddev` of the mean.
  static Distribution truncated_normal(float mean, float stddev) {
    return {Kind::kTruncatedNormal, mean, stddev};
  }
  static Distribution gumbel(float mu, float beta) { return {Kind::kGumbel, mu, beta}; }

  /// Throws an OpFailure if these settings make no distribution.
  void validate() const;

  Kind kind;
  /// The probability, for kBernoulli.
  float location;
  float scale;
  /// For kUniform, the largest sample.
  float highest = std::numeric_limits<float>::infinity();
};

/// All that decides the samples of a random node. It is an operand, so that nodes which differ in
/// their key or their distribution still run as one batch.
struct Draw {
  NoiseKey key;
  Distribution distribution;
};

/// The elements that a Draw takes among floats.
inline constexpr unsigned kDrawWords = sizeof(Draw) / sizeof(float);

}  // namespace dynet::detail
