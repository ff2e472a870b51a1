#pragma once

// The register tiles of a matrix product.

#include "dynet_lite/devices/cpu/kernels/simd.h"

namespace dynet::cpu::DYNET_ISA {

/// The shape of the main tile: its sums, one column of A and one element of B fill the registers.
inline constexpr size_t kPanelVectors = kRegisters / 8;
inline constexpr size_t kPanelRows = kPanelVectors * kLanes;
inline constexpr size_t kTileColumns = 6;
/// A tile of few columns is taller and a tile of few rows wider, so that there are enough
/// independent sums to keep the multipliers busy.
inline constexpr size_t kMaxTileVectors = 8;
inline constexpr size_t kMaxTileColumns = 12;

constexpr size_t widest_tile(size_t vectors) {
  if (vectors > kPanelVectors) return smaller(3, (kRegisters - 4) / vectors);
  return 2 * vectors <= kPanelVectors ? kMaxTileColumns : kTileColumns;
}

/// One step along a tile's depth: sums[j][v] += a_vector(v) * b_element(j).
template <size_t kColumns, size_t kVectors, class AVector, class BElement>
DYNET_FORMULA void add_outer_product(Floats (&sums)[kColumns][kVectors], const AVector& a_vector,
                                     const BElement& b_element) {
  Floats factors[kVectors];
  unrolled<kVectors>([&](size_t v) DYNET_INLINE_LAMBDA { factors[v] = a_vector(v); });
  unrolled<kColumns>([&](size_t j) DYNET_INLINE_LAMBDA {
    const Floats element = b_element(j);
    unrolled<kVectors>([&](size_t v) DYNET_INLINE_LAMBDA {
      sums[j][v] = mul_add(factors[v], element, sums[j][v]);
    });
  });
}

/// c = addend + a * b on one tile. Every element is one chain of multiply-adds in the order of k,
/// so its bits are the same in a tile of any shape.
struct TileProduct {
  const float* a;
  size_t a_stride;
  const float* b;
  size_t b_row_stride, b_column_stride;
  float* c;
  size_t c_stride;
  const float* addend;
  size_t addend_stride;
  size_t rows, depth;
};

using TileKernel = void (*)(const TileProduct&);

/// The kernel for a tile of `rows` by `columns`, which must not exceed widest_tile.
TileKernel tile_kernel(size_t rows, size_t columns);

/// From one product of a batch to the next.
struct TileSteps {
  DYNET_FORMULA void move(TileProduct& tile, size_t count) const {
    tile.a += count * a;
    tile.b += count * b;
    tile.c += count * c;
    if (tile.addend != nullptr) tile.addend += count * addend;
  }

  size_t a, b, c, addend;
};

/// `count` tiles of one shape.
void multiply_tiles(TileProduct tile, size_t columns, const TileSteps& steps, size_t count);

/// Floats that are prefetched at a time.
inline constexpr size_t kPrefetchRun = 64;
/// The main tile, which meanwhile fetches a run from each of `count` addresses into L2. Fetched in
/// one burst, they would take every fill buffer and stall it. `count` is at most a quarter of
/// the depth.
void multiply_and_prefetch(const TileProduct& tile, const float* const* runs, size_t count);

/// A tile where `a` is stored transposed and `b` is not: each element is a dot product. Any number
/// of rows.
inline constexpr size_t kMaxDotColumns = (kRegisters - 5) / 4;
void multiply_by_dots(const TileProduct& product, size_t columns);

}  // namespace dynet::cpu::DYNET_ISA
