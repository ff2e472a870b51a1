#pragma once

#include "dynet_lite/devices/cuda/kernels/block.h"
#include "dynet_lite/devices/noise/philox.h"
#include "dynet_lite/devices/noise/transforms.h"

namespace dynet::cuda {

/// A Draw that lies among floats, and so may be aligned as they are.
DYNET_FORMULA Draw draw_at(const float* words) {
  const auto pair = [&](int i) {
    return math::bits_of(words[i]) | uint64_t{math::bits_of(words[i + 1])} << 32;
  };
  const auto kind = static_cast<Distribution::Kind>(math::bits_of(words[4]));
  return {{pair(0), pair(2)}, {kind, words[5], words[6], words[7]}};
}

/// The four samples of one counter.
DYNET_FORMULA void draw(const Draw& noise, uint64_t counter, float (&samples)[4]) {
  const auto& [key, distribution] = noise;
  using Kind = Distribution::Kind;
  uint64_t wide[1][4] = {
      {counter, math::high_word(counter), key.stream, math::high_word(key.stream)}};
  math::philox(wide, math::PhiloxKey(key.seed));
  uint32_t words[4];
  for (int i = 0; i < 4; ++i) words[i] = static_cast<uint32_t>(wide[0][i]);
  switch (distribution.kind) {
    case Kind::kUniform:
      return math::samples_of<Kind::kUniform>(words, distribution, samples);
    case Kind::kBernoulli:
      return math::samples_of<Kind::kBernoulli>(words, distribution, samples);
    case Kind::kNormal:
      return math::samples_of<Kind::kNormal>(words, distribution, samples);
    case Kind::kTruncatedNormal:
      return math::samples_of<Kind::kTruncatedNormal>(words, distribution, samples);
    case Kind::kGumbel:
      return math::samples_of<Kind::kGumbel>(words, distribution, samples);
  }
}

/// The counter that one of a key's elements comes from.
DYNET_FORMULA uint64_t counter_of(uint64_t element) {
  return element / math::kNoiseGroup * math::kNoiseCounters + element % math::kNoiseCounters;
}

/// Elements `first` to `first + count` of a key's noise, with a thread for each counter.
struct FillNoise {
  DYNET_FORMULA size_t items() const { return copies * counters.value(); }
  DYNET_FORMULA void run_item(size_t item) const {
    using math::kNoiseCounters;
    using math::kNoiseGroup;
    const auto [copy, place] = counters.divide(item);
    const uint64_t counter = first / kNoiseGroup * kNoiseCounters + place;
    float samples[4] = {};
    const Draw own = draws != nullptr ? draw_at(draws + copy * draw_stride)
                                      : Draw{{key.seed, key.stream + copy}, distribution};
    draw(own, counter, samples);
    const uint64_t element = counter / kNoiseCounters * kNoiseGroup + counter % kNoiseCounters;
    for (uint32_t word = 0; word < 4; ++word) {
      const uint64_t i = element + word * kNoiseCounters - first;  // Huge if before `first`.
      if (i < count) to[copy * count + i] = samples[word];
    }
  }

  float* to;
  size_t count;
  Distribution distribution;
  NoiseKey key;
  uint64_t first;
  /// Results side by side, from consecutive streams or, if there are `draws`, from those.
  size_t copies;
  const float* draws = nullptr;
  size_t draw_stride = 0;
  /// In one copy.
  Divisor counters{divide_up(first % math::kNoiseGroup + count, math::kNoiseGroup) *
                   math::kNoiseCounters};
};

}  // namespace dynet::cuda
