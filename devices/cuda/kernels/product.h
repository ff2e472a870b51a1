#pragma once

#include "dynet_lite/devices/cuda/kernels/teams.h"

namespace dynet::cuda {

/// A product too small for its arithmetic to matter. Unlike one that cuBLAS makes, it adds its own
/// bias and can share a launch. A team takes one row of up to four columns.
struct SmallProduct {
  /// The first element of a team's results.
  struct Place {
    size_t row, column, item;
  };

  size_t blocks() const { return teams.blocks(); }
  template <class Block>
  DYNET_FORMULA void run(Block& block) const {
    const auto share = [&](const Lane& lane) {
      return p.n > 2 ? share_of<kAtOnce>(lane) : share_of<2>(lane);
    };
    teams.sum_then(block, block.shared.quads, share, [&](size_t team, const Quad& sums) {
      const auto [row, column, item] = place_of(team);
      const size_t first = (item * p.n + column) * p.m + row;
      Quad results = sums;
      DYNET_UNROLL(4)
      for (uint32_t i = 0; i < kAtOnce; ++i) {
        if (p.addend != nullptr && column + i < p.n)
          results[i] += p.addend[p.addend_stride > 0 ? first + i * p.m : item * p.m + row];
      }
      DYNET_UNROLL(4)
      for (uint32_t i = 0; i < kAtOnce; ++i) {
        if (column + i < p.n) p.c[first + i * p.m] = results[i];
      }
    });
  }

  DYNET_FORMULA Place place_of(size_t team) const {
    const auto [strip, row] = rows.divide(team);
    const auto [item, own_strip] = strips.divide(strip);
    return {row, own_strip * kAtOnce, item};
  }

  template <uint32_t kColumns>
  DYNET_FORMULA Quad share_of(const Lane& lane) const {
    const Place place = place_of(lane.team);
    const size_t a_step = p.a.transposed ? 1 : p.a.column_stride;
    const size_t b_step = p.b.transposed ? p.b.column_stride : 1;
    const float* a = p.a.v + place.item * p.a.batch_stride +
                     place.row * (p.a.transposed ? p.a.column_stride : 1);
    const float* b[kColumns];
    DYNET_UNROLL(4)
    for (uint32_t i = 0; i < kColumns; ++i) {
      b[i] = p.b.v + place.item * p.b.batch_stride +
             smaller(place.column + i, p.n - 1) * (p.b.transposed ? 1 : p.b.column_stride);
    }
    return teams.share_of_sum(lane, p.k, [&](size_t k) {
      Quad terms{};
      DYNET_UNROLL(4)
      for (uint32_t i = 0; i < kColumns; ++i) terms[i] = a[k * a_step] * b[i][k * b_step];
      return terms;
    });
  }

  Product p;
  Divisor rows{p.m};
  Divisor strips{divide_up(p.n, kAtOnce)};
  Teams teams{p.m * strips.value() * p.batch, p.k, p.a.transposed || p.m == 1, size_t{2} * kAtOnce};
};

}  // namespace dynet::cuda
