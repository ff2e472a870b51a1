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
constexpr size_t kGroupsAtOnce = 32;
/// The high word of the counter stays the same for this many groups.
constexpr uint64_t kGroupsPerHighWord = (uint64_t{1} << 32) / kNoiseCounters;

/// Where word 0 of a counter lies among the elements; the others follow kNoiseCounters apart.
constexpr size_t element_of(size_t counter) {
  return counter / kNoiseCounters * kNoiseGroup + counter % kNoiseCounters;
}

/// Writes the random words of `count` counters, as the bits of floats, `kVectors` vectors at a
/// time. A counter is the 64-bit position followed by the 64-bit stream.
template <size_t kVectors>
void random_words(float* to, size_t count, const NoiseKey key, uint64_t first_group) {
  const math::PhiloxKey round_keys(key.seed);
  const uint64_t position = first_group * kNoiseCounters;
  auto even_positions = hn::Add(hn::ShiftLeft<1>(hn::Iota(WideTag(), 0)), Wides(position).raw);
  for (size_t i = 0; i < count; i += kVectors * kLanes) {
    Wides counters[2 * kVectors][4];
    for (size_t j = 0; j < 2 * kVectors; ++j) {
      counters[j][0] = hn::Add(even_positions, Wides(j / 2 * kLanes + j % 2).raw);
      counters[j][1] = math::high_word(position);
      counters[j][2] = key.stream;
      counters[j][3] = math::high_word(key.stream);
    }
    even_positions = hn::Add(even_positions, Wides(kVectors * kLanes).raw);
    math::philox(counters, round_keys);
    for (size_t v = 0; v < kVectors; ++v) {
      for (size_t word = 0; word < 4; ++word) {
        const Words bits = interleave_low_words(counters[2 * v][word], counters[2 * v + 1][word]);
        AllLanes::store(from_bits(bits), to + element_of(i + v * kLanes) + word * kNoiseCounters);
      }
    }
  }
}

template <Kind kKind, size_t kVectors>
void make_samples(float* to, size_t count, Distribution distribution, const NoiseKey& key,
                  uint64_t first_group) {
  random_words<kVectors>(to, count, key, first_group);
  for (size_t i = 0; i < count; i += kVectors * kLanes) {
    Floats samples[kVectors][4];
#pragma GCC unroll 2
    for (size_t v = 0; v < kVectors; ++v) {
      Words words[4];
      for (size_t j = 0; j < 4; ++j)
        words[j] = bits_of(AllLanes::load(to + element_of(i + v * kLanes) + j * kNoiseCounters));
      math::samples_of<kKind>(words, distribution, samples[v]);
    }
    for (size_t j = 0; j < 4 * kVectors; ++j) {
      AllLanes::store(samples[j / 4][j % 4],
                      to + element_of(i + j / 4 * kLanes) + j % 4 * kNoiseCounters);
    }
  }
}

template <size_t kVectors>
constexpr decltype(&make_samples<Kind{0}, 1>) kMakers[] = {
    make_samples<Kind{0}, kVectors>, make_samples<Kind{1}, kVectors>,
    make_samples<Kind{2}, kVectors>, make_samples<Kind{3}, kVectors>,
    make_samples<Kind{4}, kVectors>};

/// Writes the samples of `count` counters, which must be whole vectors.
void draw_counters(float* to, size_t count, const Distribution& distribution, const NoiseKey& key,
                   uint64_t first_group) {
  // Two vectors at a time hide more latency.
  const auto& makers = count % (2 * kLanes) == 0 ? kMakers<2> : kMakers<1>;
  makers[static_cast<size_t>(distribution.kind)](to, count, distribution, key, first_group);
}

}  // namespace

void noise_run(float* to, size_t count, const Distribution& distribution, const NoiseKey& key,
               uint64_t first) {
  while (count > 0) {
    const size_t skipped = first % kNoiseGroup;
    size_t done = 0;
    if (skipped == 0 && count >= kNoiseGroup) {
      const size_t until_carry = kGroupsPerHighWord - first / kNoiseGroup % kGroupsPerHighWord;
      const size_t groups = smaller(smaller(count / kNoiseGroup, kGroupsAtOnce), until_carry);
      draw_counters(to, groups * kNoiseCounters, distribution, key, first / kNoiseGroup);
      done = groups * kNoiseGroup;
    } else {
      alignas(64) float group[kNoiseGroup];
      done = smaller(count, kNoiseGroup - skipped);
      const size_t counters = round_up(smaller(skipped + done, kNoiseCounters), kLanes);
      draw_counters(group, counters, distribution, key, first / kNoiseGroup);
      copy_run(group + skipped, to, done);
    }
    to += done;
    first += done;
    count -= done;
  }
}

void SimdDevice::fill_noise(float* to, size_t count, const Distribution& distribution,
                            const NoiseKey& key, uint64_t first, size_t streams) {
  for (size_t i = 0; i < streams; ++i, to += count) {
    parallel_ranges(count, kElementsPerThread / 2, [&](size_t begin, size_t end) {
      noise_run(to + begin, end - begin, distribution, {key.seed, key.stream + i}, first + begin);
    });
  }
}

}  // namespace dynet::cpu::DYNET_ISA
