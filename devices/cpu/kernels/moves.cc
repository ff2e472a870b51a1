#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/vectors.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

/// Elements `begin` to `end` of every run.
void move_part(const Runs& runs, size_t begin, size_t end) {
  for (size_t i = 0; i < runs.count; ++i) {
    const bool accumulate = runs.to.accumulate || (runs.to_stride == 0 && i > 0);
    put_run(runs.from + i * runs.from_stride + begin, runs.to.v + i * runs.to_stride + begin,
            end - begin, accumulate);
  }
}

/// Scattered blocks are each a cache miss that the hardware cannot foresee.
constexpr size_t kBlocksAhead = 3;

DYNET_FORMULA void prefetch_block(const float* block, size_t length) {
  for (size_t i = 0; i < smaller(length, 256); i += 64 / sizeof(float))
    __builtin_prefetch(block + i, 0, 2);
}

}  // namespace

void SimdDevice::fill(float* to, size_t count, float value) {
  parallel_ranges(count, 4 * kElementsPerThread,
                  [=](size_t begin, size_t end) { fill_run(to + begin, end - begin, value); });
}

void SimdDevice::move(const Runs& runs) {
  if (runs.length * runs.count < 2 * kElementsPerThread) return move_part(runs, 0, runs.length);
  if (runs.to_stride == 0 || runs.count == 1) {
    const size_t grain = larger(4 * kLanes, kElementsPerThread / runs.count);
    parallel_ranges(runs.length, grain,
                    [&](size_t begin, size_t end) { move_part(runs, begin, end); });
    return;
  }
  parallel_ranges(runs.count, kElementsPerThread / runs.length, [&](size_t begin, size_t end) {
    Runs part = runs;
    part.from += begin * runs.from_stride;
    part.to.v += begin * runs.to_stride;
    part.count = end - begin;
    move_part(part, 0, runs.length);
  });
}

void SimdDevice::add_offsets(const Offsets& offsets, float* y) {
  const size_t grain = kElementsPerThread / (offsets.length * offsets.group_size);
  parallel_ranges(offsets.groups, grain, [&, o = offsets](size_t begin, size_t end) {
    for (size_t group = begin; group < end; ++group) {
      for (size_t member = group * o.group_size; member < (group + 1) * o.group_size; ++member) {
        const float* base = o.base + member * o.base_stride;
        const float* offset = o.offsets + (o.per_member ? member : group) * o.length;
        const Floats scale = o.scales[member];
        float* out = y + member * o.length;
        for_each_vector(o.length, [=](size_t i, auto lanes) DYNET_INLINE_LAMBDA {
          lanes.store(mul_add(lanes.load(offset + i), scale, lanes.load(base + i)), out + i);
        });
      }
    }
  });
}

void SimdDevice::gather(Span<const float*> blocks, size_t length, float* packed) {
  parallel_ranges(blocks.size(), kElementsPerThread / length, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      if (i + kBlocksAhead < end) prefetch_block(blocks[i + kBlocksAhead], length);
      put_run(blocks[i], packed + i * length, length, false);
    }
  });
}

void SimdDevice::scatter(const float* packed, size_t length, Span<Block> blocks) {
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (i + kBlocksAhead < blocks.size()) prefetch_block(blocks[i + kBlocksAhead].memory.v, length);
    const Block& block = blocks[i];
    put_run(packed + block.position * length, block.memory.v, length, block.memory.accumulate);
  }
}

}  // namespace dynet::cpu::DYNET_ISA
