// Cuts a matrix product into register tiles. A block of A stays in L2 and a few columns of B in L1.
// Packing a factor costs as much as several columns of arithmetic, so skinny products skip it.

#include "dynet_lite/devices/cpu/kernels/gemm.h"

#include "dynet_lite/devices/cpu/kernels/gemm_tiles.h"
#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/transpose.h"
#include "dynet_lite/devices/cpu/kernels/vectors.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

constexpr size_t kMaxDepth = 384;
/// Floats in a block of A: about a third of L2 on the CPUs of each vector width.
constexpr size_t kBlockFloats = kLanes == 16 ? 98304 : 36864;
/// Floats of A that stay in L1 as they lie, and so need no packing.
constexpr size_t kSmallFactor = 4096;
constexpr size_t kMultiplyAddsPerThread = 16384 * kLanes;

struct Range {
  size_t size() const { return end - begin; }
  size_t begin, end;
};

/// The size of the parts when `total` is cut evenly into multiples of `unit` of about `most`.
size_t even_part(size_t total, size_t most, size_t unit) {
  return total <= most ? total : round_up(divide_up(total, divide_up(total, most)), unit);
}

/// The product's own factors at row i, column j and depth k, with no extent yet.
TileProduct tile_at(const Product& p, size_t i, size_t j, size_t k) {
  TileProduct tile{};
  tile.a_stride = p.a.column_stride;
  tile.a = p.a.v + (p.a.transposed ? i * tile.a_stride + k : k * tile.a_stride + i);
  tile.b_row_stride = p.b.transposed ? p.b.column_stride : 1;
  tile.b_column_stride = p.b.transposed ? 1 : p.b.column_stride;
  tile.b = p.b.v + k * tile.b_row_stride + j * tile.b_column_stride;
  tile.c = p.c + j * p.m + i;
  tile.c_stride = p.m;
  if (k > 0) {
    tile.addend = tile.c;
    tile.addend_stride = p.m;
  } else if (p.addend != nullptr) {
    tile.addend = p.addend + j * p.addend_stride + i;
    tile.addend_stride = p.addend_stride;
  }
  return tile;
}

/// Lays a block of A out as panels of kPanelRows rows, each column-major.
void pack_a(const Product& p, Range rows, Range depth, float* packed) {
  const TileProduct corner = tile_at(p, rows.begin, 0, depth.begin);
  if (p.a.transposed) {
    for (size_t i = 0; i < rows.size(); i += kPanelRows) {
      transpose(corner.a + i * corner.a_stride, corner.a_stride,
                smaller(kPanelRows, rows.size() - i), depth.size(), packed + i * depth.size(),
                kPanelRows);
    }
    return;
  }
  for (size_t k = 0; k < depth.size(); ++k) {
    const float* column = corner.a + k * corner.a_stride;
    for_each_vector(rows.size(), [&](size_t i, auto lanes) DYNET_INLINE_LAMBDA {
      float* panel = packed + i / kPanelRows * kPanelRows * depth.size();
      AllLanes::store(lanes.load(column + i), panel + k * kPanelRows + i % kPanelRows);
    });
  }
}

/// Gathers the tile's columns of a transposed B, whose rows would each take a cache line.
void pack_b(TileProduct& tile, size_t columns, float* packed) {
  for (size_t k = 0; k < tile.depth; ++k) {
    copy_run(tile.b + k * tile.b_row_stride, packed + k * kMaxTileColumns, columns);
  }
  tile.b = packed;
  tile.b_row_stride = kMaxTileColumns;
}

/// Runs a tile down `rows` rows, `height` at a time. A moves on by `a_step` for each.
void sweep_rows(TileProduct tile, size_t rows, size_t columns, size_t height, size_t a_step) {
  while (true) {
    tile.rows = smaller(height, rows);
    tile_kernel(tile.rows, columns)(tile);
    if (rows <= height) return;
    rows -= height;
    tile.a += a_step;
    tile.c += height;
    if (tile.addend != nullptr) tile.addend += height;
  }
}

void multiply_block(const Product& p, Range rows, Range columns, Range depth) {
  const size_t panel_vectors = divide_up(smaller(rows.size(), kPanelRows), kLanes);
  const size_t width = even_part(columns.size(), widest_tile(panel_vectors), 1);
  const bool reused = columns.size() > 2 * width && rows.size() * depth.size() > kSmallFactor;
  float* packed_a = nullptr;
  if (p.a.transposed || (reused && p.a.column_stride != kPanelRows)) {
    packed_a =
        thread_scratch(ScratchSlot::kPackedA, round_up(rows.size(), kPanelRows) * depth.size());
    pack_a(p, rows, depth, packed_a);
  }
  const bool packs_b = p.b.transposed && rows.size() > 2 * kPanelRows && depth.size() > 32;
  float* packed_b =
      packs_b ? thread_scratch(ScratchSlot::kPackedB, kMaxTileColumns * depth.size()) : nullptr;

  for (size_t j = columns.begin; j < columns.end; j += width) {
    const size_t tile_columns = smaller(width, columns.end - j);
    TileProduct tile = tile_at(p, rows.begin, j, depth.begin);
    tile.depth = depth.size();
    if (packs_b) pack_b(tile, tile_columns, packed_b);
    size_t a_step = kPanelRows;
    if (packed_a != nullptr) {
      tile.a = packed_a;
      tile.a_stride = kPanelRows;
      a_step *= depth.size();
    }
    sweep_rows(tile, rows.size(), tile_columns, kPanelRows, a_step);
  }
}

void multiply_part(const Product& p, Range rows, Range columns) {
  const bool dots = p.a.transposed && !p.b.transposed && p.n <= kMaxDotColumns && p.k >= kLanes;
  if (dots || (!p.a.transposed && p.n <= widest_tile(kMaxTileVectors))) {
    TileProduct tile = tile_at(p, rows.begin, columns.begin, 0);
    tile.rows = rows.size();
    tile.depth = p.k;
    if (dots) return multiply_by_dots(tile, columns.size());
    const size_t height = even_part(rows.size(), kMaxTileVectors * kLanes, kLanes);
    return sweep_rows(tile, rows.size(), columns.size(), height, height);
  }
  const size_t depth = even_part(p.k, kMaxDepth, 4);
  const size_t height = even_part(rows.size(), kBlockFloats / larger(depth, 64), kPanelRows);
  for (size_t i = rows.begin; i < rows.end; i += height) {
    for (size_t k = 0; k < p.k; k += depth) {
      multiply_block(p, {i, smaller(i + height, rows.end)}, columns, {k, smaller(k + depth, p.k)});
    }
  }
}

Product batch_item(const Product& product, size_t index) {
  Product item = product;
  item.a.v += index * product.a.batch_stride;
  item.b.v += index * product.b.batch_stride;
  item.c += index * product.m * product.n;
  if (item.addend != nullptr)
    item.addend += index * product.m * (product.addend_stride > 0 ? product.n : 1);
  return item;
}

}  // namespace

void multiply_here(const Product& product) {
  multiply_part(product, {0, product.m}, {0, product.n});
}

void SimdDevice::multiply(const Product& p) {
  const size_t work = p.m * p.n * p.k;
  if (p.batch > 1) {
    parallel_ranges(p.batch, kMultiplyAddsPerThread / work, [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) multiply_here(batch_item(p, i));
    });
  } else if (work < 2 * kMultiplyAddsPerThread) {
    multiply_here(p);
  } else if (p.m >= p.n && p.m >= 2 * kPanelRows) {
    // Each thread then reads only its own part of the larger factor.
    const size_t grain = kMultiplyAddsPerThread / (kLanes * p.n * p.k);
    parallel_ranges(divide_up(p.m, kLanes), grain, [&](size_t begin, size_t end) {
      multiply_part(p, {begin * kLanes, smaller(end * kLanes, p.m)}, {0, p.n});
    });
  } else {
    parallel_ranges(p.n, larger(kTileColumns, kMultiplyAddsPerThread / (p.m * p.k)),
                    [&](size_t begin, size_t end) {
                      multiply_part(p, {0, p.m}, {begin, end});
                    });
  }
}

}  // namespace dynet::cpu::DYNET_ISA
