#pragma once

// Loops over one run of floats, from which the kernels are built.

#include "dynet_lite/devices/cpu/kernels/simd.h"

namespace dynet::cpu::DYNET_ISA {

/// Elements of memory-bound work below which a second thread costs more than it saves.
inline constexpr size_t kElementsPerThread = 16384;

DYNET_FORMULA void fill_run(float* to, size_t count, float value) {
  for_each_vector(count,
                  [=](size_t i, auto lanes) DYNET_INLINE_LAMBDA { lanes.store(value, to + i); });
}

DYNET_FORMULA void copy_run(const float* from, float* to, size_t count) {
  for_each_vector(count, [=](size_t i, auto lanes)
                             DYNET_INLINE_LAMBDA { lanes.store(lanes.load(from + i), to + i); });
}

DYNET_FORMULA void add_run(const float* from, float* to, size_t count) {
  for_each_vector(count, [=](size_t i, auto lanes) DYNET_INLINE_LAMBDA {
    lanes.store(lanes.load(from + i) + lanes.load(to + i), to + i);
  });
}

DYNET_FORMULA void put_run(const float* from, float* to, size_t count, bool accumulate) {
  if (count == 1 && !accumulate) {
    __builtin_memcpy(to, from, sizeof(float));
  } else if (count == 1) {
    *to += *from;
  } else if (accumulate) {
    add_run(from, to, count);
  } else {
    copy_run(from, to, count);
  }
}

/// Folds term(offset, lanes) over `count` elements, lane by lane. Four chains hide the latency.
template <class Term, class Combine>
DYNET_FORMULA Floats fold(size_t count, float identity, const Term& term, const Combine& combine) {
  Floats result = identity;
  size_t i = 0;
  if (count >= 4 * kLanes) {
    Floats chains[4] = {identity, identity, identity, identity};
    for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
#pragma GCC unroll 4
      for (size_t j = 0; j < 4; ++j)
        chains[j] = combine(chains[j], term(i + j * kLanes, AllLanes()));
    }
    result = combine(combine(chains[0], chains[1]), combine(chains[2], chains[3]));
  }
  for_each_vector(count - i, [&](size_t j, auto lanes) DYNET_INLINE_LAMBDA {
    result = combine(result, lanes.pad(term(i + j, lanes), identity));
  });
  return result;
}

template <class Term>
DYNET_FORMULA float sum_of(size_t count, const Term& term) {
  return sum_of_lanes(fold(count, 0.F, term, [](Floats a, Floats b) { return a + b; }));
}

DYNET_FORMULA float sum_run(const float* x, size_t count) {
  return sum_of(count, [=](size_t i, auto lanes) DYNET_INLINE_LAMBDA { return lanes.load(x + i); });
}

DYNET_FORMULA float dot_run(const float* a, const float* b, size_t count) {
  return sum_of(count, [=](size_t i, auto lanes)
                           DYNET_INLINE_LAMBDA { return lanes.load(a + i) * lanes.load(b + i); });
}

}  // namespace dynet::cpu::DYNET_ISA
