#pragma once

// Moves between lanes, built on 4 by 4 transposes within each 128-bit block of a vector.

#include "dynet_lite/devices/cpu/kernels/simd.h"

namespace dynet::cpu::DYNET_ISA {

template <class Tag>
DYNET_FORMULA void transpose_blocks(Tag tag, hn::Vec<Tag> (&x)[4]) {
  const hn::Repartition<uint64_t, Tag> pairs;
  const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(tag, x[0], x[1]));
  const auto high01 = hn::BitCast(pairs, hn::InterleaveUpper(tag, x[0], x[1]));
  const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(tag, x[2], x[3]));
  const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(tag, x[2], x[3]));
  x[0] = hn::BitCast(tag, hn::InterleaveLower(pairs, low01, low23));
  x[1] = hn::BitCast(tag, hn::InterleaveUpper(pairs, low01, low23));
  x[2] = hn::BitCast(tag, hn::InterleaveLower(pairs, high01, high23));
  x[3] = hn::BitCast(tag, hn::InterleaveUpper(pairs, high01, high23));
}

/// A vector whose blocks are four floats from `from`, `from + stride` and so on.
template <class Tag>
DYNET_FORMULA hn::Vec<Tag> load_blocks(Tag tag, const float* from, [[maybe_unused]] size_t stride) {
  constexpr size_t kBlocks = hn::MaxLanes(Tag()) / 4;
  if constexpr (kBlocks == 1) {
    return hn::LoadU(tag, from);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_blocks(half, from + kBlocks / 2 * stride, stride),
                       load_blocks(half, from, stride));
  }
}

template <class Tag>
DYNET_FORMULA auto sum_of_blocks(Tag /*tag*/, hn::Vec<Tag> x) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return x;
  } else {
    const hn::Half<Tag> half;
    return sum_of_blocks(half, hn::Add(hn::LowerHalf(half, x), hn::UpperHalf(half, x)));
  }
}

/// to[i] = addend[i] + the sum of the lanes of x[i], for i below 4 and `count`. No addend is null.
DYNET_FORMULA void store_four_sums(const Floats (&x)[4], const float* addend, float* to,
                                   size_t count) {
  const hn::Full128<float> four;
  hn::Vec<FloatTag> turned[4] = {x[0].raw, x[1].raw, x[2].raw, x[3].raw};
  transpose_blocks(FloatTag(), turned);
  const auto sums = sum_of_blocks(FloatTag(), (turned[0] + turned[1]) + (turned[2] + turned[3]));
  if (count >= 4) {
    hn::StoreU(addend != nullptr ? hn::Add(sums, hn::LoadU(four, addend)) : sums, four, to);
    return;
  }
  float lanes[4];
  hn::StoreU(sums, four, lanes);
  for (size_t i = 0; i < count; ++i) to[i] = addend != nullptr ? lanes[i] + addend[i] : lanes[i];
}

/// to[j * to_stride + i] = from[i * from_stride + j] for `rows` of i and `columns` of j. The last
/// block along each side overlaps the one before it.
template <class Tag = FloatTag>
inline void transpose(const float* from, size_t from_stride, size_t rows, size_t columns, float* to,
                      size_t to_stride) {
  constexpr size_t kHeight = hn::MaxLanes(Tag());
  if (rows < kHeight || columns < 4) {
    if constexpr (kHeight > 4) {
      return transpose<hn::Half<Tag>>(from, from_stride, rows, columns, to, to_stride);
    }
    for (size_t i = 0; i < rows; ++i) {
      for (size_t j = 0; j < columns; ++j) to[j * to_stride + i] = from[i * from_stride + j];
    }
    return;
  }
  for (size_t row = 0; row < rows; row += kHeight) {
    const size_t i = smaller(row, rows - kHeight);
    for (size_t column = 0; column < columns; column += 4) {
      const size_t j = smaller(column, columns - 4);
      hn::Vec<Tag> x[4];
      for (size_t r = 0; r < 4; ++r)
        x[r] = load_blocks(Tag(), from + (i + r) * from_stride + j, 4 * from_stride);
      transpose_blocks(Tag(), x);
      for (size_t c = 0; c < 4; ++c) hn::StoreU(x[c], Tag(), to + (j + c) * to_stride + i);
    }
  }
}

}  // namespace dynet::cpu::DYNET_ISA
