#include <algorithm>

#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/vectors.h"
#include "dynet_lite/devices/ranking.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

/// Calls visit(offset in the source, offset among the picked, length) for each run of a selection.
template <class Visit>
void for_each_pick(const Selection& s, const Visit& visit) {
  const uint32_t* list = s.indices;
  for (size_t outer = 0, served = 0; outer < s.outer; ++outer, ++served) {
    const size_t source = outer * s.extent * s.inner;
    if (served == s.group) {
      list += s.picks;
      served = 0;
    }
    for (size_t pick = 0; pick < s.picks; ++pick) {
      const size_t picked = (outer * s.picks + pick) * s.inner;
      if (!s.per_element) {
        visit(source + list[pick] * s.inner, picked, s.inner);
        continue;
      }
      for (size_t i = 0; i < s.inner; ++i) {
        visit(source + s.indices[picked + i] * s.inner + i, picked + i, 1);
      }
    }
  }
}

void rank_line(const Ranking& ranking, const float* line, uint32_t* winners) {
  const auto before = [&](uint32_t i, uint32_t j) { return precedes(ranking, line, i, j); };
  if (ranking.k == 1) {
    uint32_t best = 0;
    for (uint32_t i = 1; i < ranking.extent; ++i) best = before(i, best) ? i : best;
    *winners = best;
    return;
  }
  auto* order = reinterpret_cast<uint32_t*>(thread_scratch(ScratchSlot::kTile, ranking.extent));
  for (uint32_t i = 0; i < ranking.extent; ++i) order[i] = i;
  std::partial_sort(order, order + ranking.k, order + ranking.extent, before);
  if (ranking.by_position) {
    std::sort(order, order + ranking.k, [](uint32_t i, uint32_t j) { return i < j; });
  }
  for (size_t i = 0; i < ranking.k; ++i) winners[i * ranking.inner] = order[i];
}

}  // namespace

void SimdDevice::select(const Selection& selection, const float* source, float* picked) {
  for_each_pick(selection, [=](size_t from, size_t to, size_t length) {
    put_run(source + from, picked + to, length, false);
  });
}

void SimdDevice::add_selected(const Selection& selection, const float* picked, float* source) {
  for_each_pick(selection, [=](size_t to, size_t from, size_t length) {
    put_run(picked + from, source + to, length, true);
  });
}

void SimdDevice::rank(const Ranking& ranking, const float* x, uint32_t* indices) {
  for (size_t outer = 0; outer < ranking.outer; ++outer) {
    for (size_t i = 0; i < ranking.inner; ++i) {
      rank_line(ranking, x + outer * ranking.extent * ranking.inner + i,
                indices + outer * ranking.k * ranking.inner + i);
    }
  }
}

}  // namespace dynet::cpu::DYNET_ISA
