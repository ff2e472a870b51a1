#pragma once

#include "dynet_lite/devices/cuda/kernels/interpreter.h"
#include "dynet_lite/devices/cuda/kernels/teams.h"

namespace dynet::cuda {

/// A part of a program in which each element that is written has one team to itself. The team of
/// output o takes the steps locate(owned, o) + locate(summed, term). If there are several terms,
/// only the last instruction is a write, and it gets the sum of the results before it.
struct ProgramPass {
  size_t blocks() const { return terms == 1 ? blocks_for(teams.count) : teams.blocks(); }
  template <class Block>
  DYNET_FORMULA void run(Block& block) const {
    fetch_instructions(block);
    if (terms == 1) {
      return block.each_thread(
          [&](uint32_t thread) { run_outputs(block.index * kItemsPerBlock, thread); });
    }
    const DeviceInstruction& write = instructions[count - 1];
    const auto share = [&](const Lane& lane) { return sum_terms(lane); };
    teams.sum_then(block, block.shared.floats[0], share, [&](size_t team, float sum) {
      if (parts.value() > 1) return put({partial_sums}, team, sum);
      const auto [copy, output] = outputs.divide(team);
      put({write.operand.v + copy * write.operand.size, true},
          locate(write.layout, locate(owned, output)), sum);
    });
  }

  /// Brings them and their layouts into the cache at once, where running them would miss one by
  /// one.
  template <class Block>
  DYNET_FORMULA void fetch_instructions(Block& block) const {
    constexpr uint32_t kSector = 32;
    block.each_thread([&](uint32_t thread) {
      const auto* bytes = reinterpret_cast<const uint8_t*>(instructions);
      if (thread * kSector < staged_bytes)
        block.shared.indices[thread] = bytes[size_t{thread} * kSector];
    });
  }

  /// The first of a lane's items, which lie `spacing` apart. At 16 they share a counter of noise.
  DYNET_FORMULA static uint32_t first_item_of(uint32_t lane, uint32_t spacing) {
    const uint32_t place = lane & (spacing - 1);
    return (lane - place) * kAtOnce + place;
  }

  DYNET_FORMULA void run_outputs(size_t begin, uint32_t thread) const {
    const size_t first = begin + first_item_of(thread, math::kNoiseCounters);
    if (first >= teams.count) return;
    Steps at{};
    DYNET_UNROLL(4)
    for (uint32_t i = 0; i < kAtOnce; ++i) {
      const size_t item = first + size_t{i} * math::kNoiseCounters;
      const auto [copy, output] = outputs.divide(item < teams.count ? item : first);
      at.copy[i] = copy;
      at.step[i] = locate(owned, output);
      at.count += item < teams.count ? 1 : 0;
    }
    interpret(instructions, count, at);
  }

  DYNET_FORMULA float sum_terms(const Lane& lane) const {
    const auto [piece, output] = outputs.divide(lane.team);
    const auto [copy, part] = parts.divide(piece);
    const size_t first_step = locate(owned, output);
    const size_t end = smaller((part + 1) * terms_per_part, terms);
    const size_t spacing = smaller(teams.width(), math::kNoiseCounters);
    float sum = 0;
    for (size_t first = part * terms_per_part + first_item_of(lane.index, spacing); first < end;
         first += size_t{kAtOnce} * teams.width()) {
      Steps at{};
      DYNET_UNROLL(4)
      for (uint32_t i = 0; i < kAtOnce; ++i) {
        const size_t term = first + i * spacing;
        at.copy[i] = copy;
        at.step[i] = first_step + locate(summed, term < end ? term : first);
        at.count += term < end ? 1 : 0;
      }
      const Quad results = interpret(instructions, count - 1, at);
      DYNET_UNROLL(4)
      for (uint32_t i = 0; i < kAtOnce; ++i) {
        if (i < at.count) sum += results[i];
      }
    }
    return sum;
  }

  Teams teams;
  Divisor outputs;
  size_t terms = 1;
  /// A long sum is cut into parts, which go to `partial_sums` as {outputs, parts, copies}.
  Divisor parts{1};
  size_t terms_per_part = 1;
  float* partial_sums = nullptr;
  const DeviceInstruction* instructions = nullptr;
  uint32_t count = 0;
  /// From `instructions` on: they, and then their layouts.
  uint32_t staged_bytes = 0;
  const Layout* owned = nullptr;
  const Layout* summed = nullptr;
};

}  // namespace dynet::cuda
