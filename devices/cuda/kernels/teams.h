#pragma once

#include "dynet_lite/devices/cuda/kernels/block.h"

namespace dynet::cuda {

/// A thread's place in a team. The team's result is in the slot of its `leader`.
struct Lane {
  size_t team;
  uint32_t index, thread, leader;
};

/// Threads that share the terms of one result, for each of `count` results. They combine them in a
/// fixed tree, so that a result is the same on every run and whatever the others are.
struct Teams {
  /// If `terms_adjacent` the terms of a result lie side by side in memory, else the results do.
  /// Threads that run together are arranged to read memory that lies together.
  Teams(size_t results, size_t terms, bool terms_adjacent, size_t terms_per_lane = kAtOnce)
      : count(results), lanes_adjacent(terms_adjacent) {
    constexpr uint32_t kSectorBits = 3;  // Memory is fetched eight floats at a time.
    const uint32_t most = terms_adjacent ? kThreadBits : kThreadBits - kSectorBits;
    while (width_bits < most && (terms_per_lane << width_bits) < terms) ++width_bits;
  }

  DYNET_FORMULA uint32_t width() const { return 1U << width_bits; }
  DYNET_FORMULA uint32_t per_block() const { return kThreads >> width_bits; }
  size_t blocks() const { return divide_up(count, per_block()); }

  /// Calls visit(lane) on each thread of the block that has a team.
  template <class Block, class Visit>
  DYNET_FORMULA void each_lane(Block& block, const Visit& visit) const {
    block.each_thread([&](uint32_t thread) {
      const uint32_t place = lanes_adjacent ? thread >> width_bits : thread & (per_block() - 1);
      const uint32_t lane =
          lanes_adjacent ? thread & (width() - 1) : thread >> (kThreadBits - width_bits);
      const size_t team = block.index * per_block() + place;
      if (team < count) visit(Lane{team, lane, thread, thread - lane * lane_step()});
    });
  }

  /// Combines `start` with term_at(i) for the lane's share of `terms` terms.
  template <class T, class TermAt, class Combine>
  DYNET_FORMULA T fold(const Lane& lane, size_t terms, T start, const TermAt& term_at,
                       const Combine& combine) const {
    for (size_t first = lane.index; first < terms; first += size_t{kAtOnce} * width()) {
      T loaded[kAtOnce];
      DYNET_UNROLL(4)
      for (uint32_t i = 0; i < kAtOnce; ++i)
        loaded[i] = term_at(smaller(first + size_t{i} * width(), terms - 1));
      DYNET_UNROLL(4)
      for (uint32_t i = 0; i < kAtOnce; ++i) {
        if (first + size_t{i} * width() < terms) start = combine(start, loaded[i]);
      }
    }
    return start;
  }

  template <class TermAt>
  DYNET_FORMULA auto share_of_sum(const Lane& lane, size_t terms, const TermAt& term_at) const {
    using T = decltype(term_at(size_t{0}));
    return fold(lane, terms, T{}, term_at, [](const T& a, const T& b) { return a + b; });
  }

  /// Leaves in each leader's slot the combination of share(lane) over its team.
  template <class Block, class T, class Share, class Combine>
  DYNET_FORMULA void reduce(Block& block, T* slots, const Share& share,
                            const Combine& combine) const {
    constexpr uint32_t kFanIn = 8;  // A barrier costs as much as several combinations.
    each_lane(block, [&](const Lane& lane) { slots[lane.thread] = share(lane); });
    for (uint32_t lanes = width(); lanes > 1; lanes /= kFanIn) {
      const uint32_t left = lanes > kFanIn ? lanes / kFanIn : 1;
      each_lane(block, [&](const Lane& lane) {
        if (lane.index >= left) return;
        T result = slots[lane.thread];
        for (uint32_t other = left; other < lanes; other += left)
          result = combine(lane, result, slots[lane.thread + other * lane_step()]);
        slots[lane.thread] = result;
      });
    }
  }

  template <class Block, class T, class Share>
  DYNET_FORMULA void sum(Block& block, T* slots, const Share& share) const {
    reduce(block, slots, share, [](const Lane& /*lane*/, T a, T b) { return a + b; });
  }

  /// Calls finish(team, sum) once for each team.
  template <class Block, class T, class Share, class Finish>
  DYNET_FORMULA void sum_then(Block& block, T* slots, const Share& share,
                              const Finish& finish) const {
    sum(block, slots, share);
    each_lane(block, [&](const Lane& lane) {
      if (lane.index == 0) finish(lane.team, slots[lane.leader]);
    });
  }

  size_t count;
  uint32_t width_bits = 0;
  bool lanes_adjacent;

 private:
  DYNET_FORMULA uint32_t lane_step() const { return lanes_adjacent ? 1 : per_block(); }
};

}  // namespace dynet::cuda
