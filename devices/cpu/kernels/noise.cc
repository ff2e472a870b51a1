#include "dynet_lite/devices/cpu/kernels/noise.h"

#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/vectors.h"
#include "dynet_lite/devices/noise/philox.h"
#include "dynet_lite/devices/noise/transforms.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

using Kind = Distribution::Kind;
using math::kNoiseCounters;
using math::kNoiseGroup;

/// Groups whose words are made before any is transformed. Two short loops overlap their iterations
/// better than one long one does.
constexpr size_t kGroupsAtOnce = 8;

/// Writes the random words of whole groups, as the bits of floats. A counter is the 64-bit position
/// followed by the 64-bit stream.
void random_words(float* to, size_t groups, const NoiseKey& key, uint64_t first_group) {
  const math::PhiloxKey round_keys(key.seed);
  const auto even_lanes = hn::ShiftLeft<1>(hn::Iota(WideTag(), 0));
  for (size_t i = 0; i < groups * kNoiseCounters; i += kLanes) {
    const uint64_t position = first_group * kNoiseCounters + i;
    Wides counters[2][4];
    for (size_t odd = 0; odd < 2; ++odd) {
      counters[odd][0] = hn::Add(even_lanes, Wides(position + odd).raw);
      counters[odd][1] = math::high_word(position);
      counters[odd][2] = key.stream;
      counters[odd][3] = math::high_word(key.stream);
    }
    math::philox(counters, round_keys);
    float* lanes = to + i / kNoiseCounters * kNoiseGroup + i % kNoiseCounters;
    for (size_t word = 0; word < 4; ++word) {
      const Words bits = interleave_low_words(counters[0][word], counters[1][word]);
      AllLanes::store(from_bits(bits), lanes + word * kNoiseCounters);
    }
  }
}

template <Kind kKind>
void transform_words(float* data, size_t groups, float location, float scale) {
  for (size_t i = 0; i < groups * kNoiseCounters; i += kLanes) {
    float* lanes = data + i / kNoiseCounters * kNoiseGroup + i % kNoiseCounters;
    Words words[4];
    Floats samples[4];
    for (size_t j = 0; j < 4; ++j) words[j] = bits_of(AllLanes::load(lanes + j * kNoiseCounters));
    math::samples_of<kKind>(words, location, scale, samples);
    for (size_t j = 0; j < 4; ++j) AllLanes::store(samples[j], lanes + j * kNoiseCounters);
  }
}

void noise_groups(float* to, size_t groups, const Distribution& distribution, const NoiseKey& key,
                  uint64_t first_group) {
  static constexpr decltype(&transform_words<Kind::kUniform>) kTransforms[] = {
      transform_words<Kind{0}>, transform_words<Kind{1}>, transform_words<Kind{2}>,
      transform_words<Kind{3}>, transform_words<Kind{4}>};
  random_words(to, groups, key, first_group);
  kTransforms[static_cast<size_t>(distribution.kind)](to, groups, distribution.location,
                                                      distribution.scale);
}

}  // namespace

void noise_run(float* to, size_t count, const Distribution& distribution, const NoiseKey& key,
               uint64_t first) {
  while (count > 0) {
    const size_t skipped = first % kNoiseGroup;
    size_t done = 0;
    if (skipped == 0 && count >= kNoiseGroup) {
      const size_t groups = smaller(count / kNoiseGroup, kGroupsAtOnce);
      noise_groups(to, groups, distribution, key, first / kNoiseGroup);
      done = groups * kNoiseGroup;
    } else {
      alignas(64) float group[kNoiseGroup];
      noise_groups(group, 1, distribution, key, first / kNoiseGroup);
      done = smaller(count, kNoiseGroup - skipped);
      copy_run(group + skipped, to, done);
    }
    to += done;
    first += done;
    count -= done;
  }
}

void SimdDevice::fill_noise(float* to, size_t count, const Distribution& distribution,
                            const NoiseKey& key, uint64_t first) {
  parallel_ranges(count, kElementsPerThread / 2, [&](size_t begin, size_t end) {
    noise_run(to + begin, end - begin, distribution, key, first + begin);
  });
}

}  // namespace dynet::cpu::DYNET_ISA
