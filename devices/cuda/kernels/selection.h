#pragma once

#include "dynet_lite/devices/cuda/kernels/teams.h"
#include "dynet_lite/devices/ranking.h"

namespace dynet::cuda {

/// The offsets of an element among the picked, among the indices, and in the source.
struct Pick {
  size_t picked, entry, source;
};

/// The elements of the picked array {inner, picks, outer} whose pick is from `first` to
/// `first + count`.
struct Picks {
  DYNET_FORMULA size_t items() const { return of.inner * count * of.outer; }
  DYNET_FORMULA Pick pick_at(size_t item) const {
    const auto [line, i] = inner.divide(item);
    const auto [outer, place] = picks.divide(line);
    const size_t pick = first + place;
    const size_t picked = (outer * of.picks + pick) * of.inner + i;
    const size_t entry = of.per_element ? picked : group.divide(outer).quotient * of.picks + pick;
    return {picked, entry, (outer * of.extent + of.indices[entry]) * of.inner + i};
  }

  Selection of;
  size_t first = 0, count = of.picks;
  Divisor inner{of.inner}, picks{count}, group{of.group};
};

struct Select : Picks {
  DYNET_FORMULA Store run_item(size_t i) const { return {picked + i, source[pick_at(i).source]}; }

  const float* source;
  float* picked;
};

/// How a pick stands to others in its list with the same index.
struct Repeat {
  /// How many picks later the next one comes, or 0.
  uint16_t next;
  bool is_first;
};

/// Finds the repeats among picks `first` to `first + count` of indices {inner, picks, lists}.
struct FindRepeats {
  size_t blocks() const { return teams.blocks(); }
  template <class Block>
  DYNET_FORMULA void run(Block& block) const {
    teams.each_lane(block, [&](const Lane& lane) {
      const size_t own = lane.team / inner % count;
      const size_t start =
          (lane.team / (inner * count) * picks + first) * inner + lane.team % inner;
      const uint32_t index = indices[start + own * inner];
      Repeat repeat{0, true};
      for (size_t other = count; other-- > 0;) {
        if (indices[start + other * inner] != index) continue;
        if (other > own) repeat.next = static_cast<uint16_t>(other - own);
        if (other < own) repeat.is_first = false;
      }
      repeats[start + own * inner] = repeat;
    });
  }

  const uint32_t* indices;
  size_t inner, picks, lists, first, count;
  Repeat* repeats;
  Teams teams{inner * count * lists, 1, true};
};

/// Adds picks `first` to `first + count`. The first pick of an index adds all its repeats, in
/// order, where atomic additions would make the sum depend on timing.
struct AddSelected : Picks {
  DYNET_FORMULA void run_item(size_t item) const {
    Pick pick = pick_at(item);
    Repeat repeat = count > 1 ? repeats[pick.entry] : Repeat{0, true};
    if (!repeat.is_first) return;
    float sum = source[pick.source] + picked[pick.picked];
    while (repeat.next > 0) {
      pick.picked += repeat.next * of.inner;
      pick.entry += repeat.next * (of.per_element ? of.inner : 1);
      sum += picked[pick.picked];
      repeat = repeats[pick.entry];
    }
    source[pick.source] = sum;
  }

  const Repeat* repeats;
  const float* picked;
  float* source;
};

/// A team finds the best of its line, then the best of those behind that one, and so on.
struct Rank {
  static constexpr uint32_t kNone = ~0U;

  size_t blocks() const { return teams.blocks(); }
  template <class Block>
  DYNET_FORMULA void run(Block& block) const {
    const auto better = [&](const Lane& lane, uint32_t i, uint32_t j) {
      return j == kNone || (i != kNone && precedes(lane.team, i, j)) ? i : j;
    };
    for (size_t place = 0; place < of.k; ++place) {
      const auto share = [&](const Lane& lane) {
        const uint32_t last = place > 0 ? winner(lane.team, place - 1) : kNone;
        uint32_t best = kNone;
        for (size_t i = lane.index; i < of.extent; i += teams.width()) {
          const auto candidate = static_cast<uint32_t>(i);
          if (place == 0 || precedes(lane.team, last, candidate))
            best = better(lane, best, candidate);
        }
        return best;
      };
      teams.reduce(block, block.shared.indices, share, better);
      teams.each_lane(block, [&](const Lane& lane) {
        if (lane.index == 0) winner(lane.team, place) = block.shared.indices[lane.leader];
      });
    }
  }

  DYNET_FORMULA uint32_t& winner(size_t line, size_t place) const {
    return winners[(line / of.inner * of.k + place) * of.inner + line % of.inner];
  }
  DYNET_FORMULA bool precedes(size_t line, uint32_t i, uint32_t j) const {
    return detail::precedes(of, x + line / of.inner * of.extent * of.inner + line % of.inner, i, j);
  }

  Ranking of;
  const float* x;
  uint32_t* winners;
  Teams teams{of.inner * of.outer, of.extent, of.inner == 1};
};

/// Puts the winners of each line in rising order.
struct SortWinners {
  DYNET_FORMULA size_t items() const { return of.inner * of.k * of.outer; }
  DYNET_FORMULA void run_item(size_t item) const {
    const size_t start = item - item / of.inner % of.k * of.inner;
    size_t place = 0;
    for (size_t i = 0; i < of.k; ++i)
      place += winners[start + i * of.inner] < winners[item] ? 1 : 0;
    sorted[start + place * of.inner] = winners[item];
  }

  Ranking of;
  const uint32_t* winners;
  uint32_t* sorted;
};

}  // namespace dynet::cuda
