#pragma once

#include "dynet_lite/devices/cuda/kernels/teams.h"

namespace dynet::cuda {

struct Fill {
  DYNET_FORMULA size_t items() const { return count; }
  DYNET_FORMULA void run_item(size_t i) const { to[i] = value; }

  float* to;
  size_t count;
  float value;
};

/// For the rare copy that is not whole, aligned words.
struct CopyBytes {
  DYNET_FORMULA size_t items() const { return count; }
  DYNET_FORMULA void run_item(size_t i) const { to[i] = from[i]; }

  std::byte* to;
  const std::byte* from;
  size_t count;
};

/// Runs whose targets do not overlap.
struct MoveRuns {
  DYNET_FORMULA size_t items() const { return runs.length * runs.count; }
  DYNET_FORMULA Store run_item(size_t item) const {
    const auto [run, i] = length.divide(item);
    return store_of(runs.to, run * runs.to_stride + i, runs.from[run * runs.from_stride + i]);
  }

  Runs runs;
  Divisor length{runs.length};
};

/// Runs with a target stride of 0.
struct SumRuns {
  size_t blocks() const { return teams.blocks(); }
  template <class Block>
  DYNET_FORMULA void run(Block& block) const {
    const auto share = [&](const Lane& lane) {
      return teams.share_of_sum(lane, runs.count, [&](size_t run) {
        return runs.from[run * runs.from_stride + lane.team];
      });
    };
    teams.sum_then(block, block.shared.floats[0], share,
                   [&](size_t i, float sum) { put(runs.to, i, sum); });
  }

  Runs runs;
  Teams teams{runs.length, runs.count, runs.length == 1};
};

/// Fills {inner, repeats, outer} from {inner, period}, starting over after each period.
struct Spread {
  DYNET_FORMULA size_t items() const { return repeated.value() * outer; }
  DYNET_FORMULA Store run_item(size_t i) const {
    const size_t column = period.divide(repeated.divide(i).quotient).remainder;
    return Store{to + i, from[column * inner.value() + inner.divide(i).remainder]};
  }

  float* to;
  const float* from;
  Divisor inner;
  size_t repeats, outer;
  Divisor period;
  Divisor repeated{inner.value() * repeats};
};

struct Gather {
  DYNET_FORMULA size_t items() const { return count * length.value(); }
  DYNET_FORMULA Store run_item(size_t item) const {
    const auto [source, i] = length.divide(item);
    return Store{packed + item, sources[source][i]};
  }

  const float* const* sources;
  size_t count;
  Divisor length;
  float* packed;
};

/// Targets that are the same memory must be listed together, and others must not overlap. The
/// threads of the first of them do the work of all, in order.
struct Scatter {
  size_t blocks() const { return divide_up(count * length.value(), kThreads); }
  template <class Block>
  DYNET_FORMULA void run(Block& block) const {
    block.each_thread([&](uint32_t thread) {
      const auto [first, i] = length.divide(block.index * kThreads + thread);
      if (first >= count) return;
      const float* memory = targets[first].memory.v;
      if (first > 0 && targets[first - 1].memory.v == memory) return;
      for (size_t t = first; t < count && targets[t].memory.v == memory; ++t) {
        put(targets[t].memory, i, packed[targets[t].position * length.value() + i]);
      }
    });
  }

  const detail::Block* targets;
  size_t count;
  Divisor length;
  const float* packed;
};

struct AddOffsets {
  DYNET_FORMULA size_t items() const { return of.groups * of.group_size * of.length; }
  DYNET_FORMULA Store run_item(size_t item) const {
    const auto [member, i] = length.divide(item);
    const float offset = of.offsets[sharers.divide(member).quotient * of.length + i];
    return Store{y + item,
                 math::mul_add(offset, of.scales[member], of.base[member * of.base_stride + i])};
  }

  Offsets of;
  float* y;
  Divisor length{of.length};
  /// The members that have one offset.
  Divisor sharers{of.per_member ? 1 : of.group_size};
};

}  // namespace dynet::cuda
