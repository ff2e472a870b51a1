#pragma once

#include "dynet_lite/devices/cpu/kernels/vectors.h"
#include "dynet_lite/devices/layout.h"

namespace dynet::cpu::DYNET_ISA {

/// `count` steps of a layout's loop, from step `begin` of one copy on into the next copies.
struct StridedRange {
  const detail::Layout& layout;
  size_t operand_size;
  size_t begin;
  size_t count;
};

/// Calls visit(steps so far, offset in the operand, length) for each run of the innermost loop.
template <class Visit>
DYNET_FORMULA void for_each_run(const StridedRange& range, const Visit& visit) {
  const detail::Layout& layout = range.layout;
  uint32_t index[detail::Layout::kMaxRank] = {};
  size_t offset = layout.offset;
  for (uint32_t loop = 0, rest = range.begin; rest > 0; ++loop) {
    index[loop] = rest % layout.extent[loop];
    rest /= layout.extent[loop];
    if (loop > 0) offset += size_t{index[loop]} * layout.stride[loop];
  }
  for (size_t done = 0, skipped = index[0]; done < range.count; skipped = 0) {
    const size_t length = smaller(layout.extent[0] - skipped, range.count - done);
    visit(done, offset + skipped * layout.stride[0], length);
    done += length;
    uint32_t loop = 1;
    for (; loop < layout.rank && ++index[loop] == layout.extent[loop]; ++loop) {
      index[loop] = 0;
      offset -= size_t{layout.extent[loop] - 1} * layout.stride[loop];
    }
    offset += loop < layout.rank ? layout.stride[loop] : range.operand_size;
  }
}

/// Where a range's elements begin if they lie side by side in the operand, or else null.
DYNET_FORMULA float* as_one_run(const StridedRange& range, float* operand) {
  const detail::Layout& layout = range.layout;
  const bool is_one_run = layout.stride[0] == 1 && range.begin + range.count <= layout.extent[0];
  return is_one_run ? operand + layout.offset + range.begin : nullptr;
}

inline void read_strided(const StridedRange& range, const float* operand, float* tile) {
  const size_t stride = range.layout.stride[0];
  for_each_run(range, [=](size_t done, size_t offset, size_t length) DYNET_INLINE_LAMBDA {
    if (stride == 1) return copy_run(operand + offset, tile + done, length);
    if (stride == 0) return fill_run(tile + done, length, operand[offset]);
    for (size_t i = 0; i < length; ++i) tile[done + i] = operand[offset + i * stride];
  });
}

inline void add_strided(const StridedRange& range, const float* tile, float* operand) {
  const size_t stride = range.layout.stride[0];
  for_each_run(range, [=](size_t done, size_t offset, size_t length) DYNET_INLINE_LAMBDA {
    if (stride == 1) {
      add_run(tile + done, operand + offset, length);
    } else if (stride == 0) {
      operand[offset] += sum_run(tile + done, length);
    } else {
      for (size_t i = 0; i < length; ++i) operand[offset + i * stride] += tile[done + i];
    }
  });
}

}  // namespace dynet::cpu::DYNET_ISA
