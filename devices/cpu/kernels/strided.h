#pragma once

#include "dynet_lite/devices/cpu/kernels/vectors.h"
#include "dynet_lite/devices/layout.h"

namespace dynet::cpu::DYNET_ISA {

/// `count` steps of a layout's loop, from step `begin` of one copy on into the next copies.
struct Stretch {
  const detail::Layout& layout;
  size_t operand_size;
  size_t begin;
  size_t count;
};

/// Calls visit(steps so far, offset in the operand, length) for each run of the innermost loop.
template <class Visit>
DYNET_FORMULA void for_each_run(const Stretch& stretch, const Visit& visit) {
  const detail::Layout& layout = stretch.layout;
  uint32_t index[detail::Layout::kMaxRank] = {};
  size_t offset = layout.offset;
  for (uint32_t loop = 0, rest = stretch.begin; rest > 0; ++loop) {
    index[loop] = rest % layout.extent[loop];
    rest /= layout.extent[loop];
    if (loop > 0) offset += size_t{index[loop]} * layout.stride[loop];
  }
  for (size_t done = 0, skipped = index[0]; done < stretch.count; skipped = 0) {
    const size_t length = smaller(layout.extent[0] - skipped, stretch.count - done);
    visit(done, offset + skipped * layout.stride[0], length);
    done += length;
    uint32_t loop = 1;
    for (; loop < layout.rank && ++index[loop] == layout.extent[loop]; ++loop) {
      index[loop] = 0;
      offset -= size_t{layout.extent[loop] - 1} * layout.stride[loop];
    }
    offset += loop < layout.rank ? layout.stride[loop] : stretch.operand_size;
  }
}

/// The elements of a stretch side by side: in the operand itself if they lie so, else in `tile`.
inline const float* read_stretch(const Stretch& stretch, const float* operand, float* tile) {
  const size_t stride = stretch.layout.stride[0];
  if (stride == 1 && stretch.begin + stretch.count <= stretch.layout.extent[0]) {
    return operand + stretch.layout.offset + stretch.begin;
  }
  for_each_run(stretch, [=](size_t done, size_t offset, size_t length) DYNET_INLINE_LAMBDA {
    if (stride == 1) return copy_run(operand + offset, tile + done, length);
    if (stride == 0) return fill_run(tile + done, length, operand[offset]);
    for (size_t i = 0; i < length; ++i) tile[done + i] = operand[offset + i * stride];
  });
  return tile;
}

inline void add_to_stretch(const Stretch& stretch, const float* tile, float* operand) {
  const size_t stride = stretch.layout.stride[0];
  for_each_run(stretch, [=](size_t done, size_t offset, size_t length) DYNET_INLINE_LAMBDA {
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
