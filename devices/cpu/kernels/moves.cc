#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/vectors.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

/// More runs than this are summed in groups, so that rounding does not pile up.
constexpr size_t kRunsPerGroup = 1024;

[[gnu::noinline]] void sum_in_groups(const Runs& runs, size_t begin, size_t end) {
  constexpr size_t kStrip = 1024;
  float sums[kStrip];
  for (size_t first = 0; first < runs.count; first += kRunsPerGroup) {
    for (size_t at = begin; at < end; at += kStrip) {
      const size_t length = smaller(kStrip, end - at);
      for (size_t i = first; i < smaller(first + kRunsPerGroup, runs.count); ++i)
        put_run(runs.from + i * runs.from_stride + at, sums, length, i > first);
      put_run(sums, runs.to.v + at, length, runs.to.accumulate || first > 0);
    }
  }
}

constexpr size_t kSummedAtOnce = 4 * kLanes;

/// Sums kSummedAtOnce elements of every run, from `begin` on, in the order of the runs.
void sum_in_registers(const Runs& runs, size_t begin) {
  const float* from = runs.from + begin;
  float* to = runs.to.v + begin;
  Floats sums[4];
  unrolled<4>([&](size_t v) DYNET_INLINE_LAMBDA {
    sums[v] = AllLanes::load(from + v * kLanes);
    if (runs.to.accumulate) sums[v] = sums[v] + AllLanes::load(to + v * kLanes);
  });
  for (size_t i = 1; i < runs.count; ++i) {
    from += runs.from_stride;
    unrolled<4>([&](size_t v)
                    DYNET_INLINE_LAMBDA { sums[v] = AllLanes::load(from + v * kLanes) + sums[v]; });
  }
  unrolled<4>([&](size_t v) DYNET_INLINE_LAMBDA { AllLanes::store(sums[v], to + v * kLanes); });
}

/// Elements `begin` to `end` of every run.
void move_part(const Runs& runs, size_t begin, size_t end) {
  if (runs.to_stride == 0 && runs.count > kRunsPerGroup) return sum_in_groups(runs, begin, end);
  if (runs.to_stride == 0 && runs.count > 1 && runs.length * runs.count <= 4 * kElementsPerThread) {
    for (; begin + kSummedAtOnce <= end; begin += kSummedAtOnce) sum_in_registers(runs, begin);
  }
  for (size_t i = 0; i < runs.count && begin < end; ++i) {
    const bool accumulate = runs.to.accumulate || (runs.to_stride == 0 && i > 0);
    put_run(runs.from + i * runs.from_stride + begin, runs.to.v + i * runs.to_stride + begin,
            end - begin, accumulate);
  }
}

// The offsets are a copy, which the stores cannot alias.
void add_offsets_of(const Offsets o, size_t first_member, size_t end_member, float* y) {
  const size_t members_per_offset = o.per_member ? 1 : o.group_size;
  const float* offset = o.offsets + first_member / members_per_offset * o.length;
  const float* base = o.base + first_member * o.base_stride;
  float* out = y + first_member * o.length;
  for (size_t member = first_member, sharing = 0; member < end_member; ++member) {
    const Floats scale = o.scales[member];
    for_each_vector(o.length, [=](size_t i, auto lanes) DYNET_INLINE_LAMBDA {
      lanes.store(mul_add(lanes.load(offset + i), scale, lanes.load(base + i)), out + i);
    });
    base += o.base_stride;
    out += o.length;
    if (++sharing < members_per_offset) continue;
    sharing = 0;
    offset += o.length;
  }
}

/// Scattered blocks are each a cache miss that the hardware cannot foresee.
constexpr size_t kBlocksAhead = 3;
/// So a second thread pays sooner than in a plain copy.
constexpr size_t kGatheredPerThread = kElementsPerThread / 8;

DYNET_FORMULA void prefetch_block(const float* block, size_t length) {
  for (size_t i = 0; i < smaller(length, 256); i += kLine) __builtin_prefetch(block + i, 0, 2);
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
    const size_t first = begin * o.group_size;
    if (o.length == 1 && o.per_member && o.base_stride == 1) {
      return for_each_vector((end - begin) * o.group_size, [=](size_t i, auto lanes) {
        const size_t at = first + i;
        const Floats base = lanes.load(o.base + at);
        lanes.store(mul_add(lanes.load(o.offsets + at), lanes.load(o.scales + at), base), y + at);
      });
    }
    add_offsets_of(o, first, end * o.group_size, y);
  });
}

void SimdDevice::gather(Span<const float*> blocks, size_t length, float* packed) {
  parallel_ranges(blocks.size(), kGatheredPerThread / length, [&](size_t begin, size_t end) {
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
