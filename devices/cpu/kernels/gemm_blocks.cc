// A product in blocks: a block of A stays in L2, and a few columns of B in L1.

#include "dynet_lite/devices/cpu/kernels/gemm_parts.h"
#include "dynet_lite/devices/cpu/kernels/lookahead.h"
#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/transpose.h"
#include "dynet_lite/devices/cpu/kernels/vectors.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

constexpr size_t kMaxDepth = 512;
constexpr size_t kMaxBlockFloats = 131072;
/// Columns of a transposed B that are packed at a time.
constexpr size_t kPackedColumns = 170 * kTileColumns;

/// Lays a block of A out as panels of kPanelRows rows, each column-major.
void pack_a(const Product& p, Range rows, Range depth, float* packed) {
  const TileProduct corner = tile_at(p, rows, 0, depth);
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

/// Lays out a block of a transposed B, whose rows would each take a cache line, tile by tile.
void pack_b(const Product& p, Range columns, Range depth, float* packed) {
  const size_t whole = columns.size() / kTileColumns * kTileColumns;
  for (size_t first = 0; first < depth.size(); first += 8) {
    const size_t last = smaller(first + 8, depth.size());
    for (size_t j = 0; j < columns.size(); j += kTileColumns) {
      const float* from = p.b.v + (depth.begin + first) * p.b.column_stride + columns.begin + j;
      float* to = packed + j * depth.size() + first * kTileColumns;
      for (size_t k = first; k < last; ++k, from += p.b.column_stride, to += kTileColumns) {
        if (j < whole) {
          __builtin_memcpy(to, from, kTileColumns * sizeof(float));
        } else {
          for (size_t i = 0; i < columns.size() - whole; ++i) to[i] = from[i];
        }
      }
    }
  }
}

bool shares_cache_sets(const Factor& factor) { return factor.column_stride % 512 == 0; }

/// Whether a block of A of `size` floats should be packed for a product of that many columns. Read
/// in place, its columns lie too far apart for the hardware to fetch ahead.
bool needs_packing_a(const Factor& a, size_t size, size_t columns) {
  if (a.transposed) return true;
  if (size <= kSmallFactor || a.column_stride == kPanelRows) return false;
  return columns > 8 * kTileColumns;
}

/// Whether B is worth packing, in a product of that many rows.
bool needs_packing_b(const Factor& b, size_t depth, size_t rows) {
  if (!b.transposed || depth * b.column_stride <= kSmallFactor) return false;
  return rows > (shares_cache_sets(b) ? 1 : 4) * kPanelRows;
}

Upcoming block_of_a(const Product& p, Range rows, Range depth) {
  const float* corner = tile_at(p, rows, 0, depth).a;
  if (p.a.transposed) return {corner, depth.size(), rows.size(), p.a.column_stride};
  return {corner, rows.size(), depth.size(), p.a.column_stride};
}

/// `packed_b` is null unless B has been packed.
void multiply_block(const Product& p, Range rows, Range columns, Range depth, const float* packed_b,
                    Upcoming next_a, Epilogue* epilogue) {
  const size_t widest = widest_tile(divide_up(smaller(rows.size(), kPanelRows), kLanes));
  const size_t width = packed_b != nullptr ? kTileColumns : even_part(columns.size(), widest, 1);
  TileProduct top = tile_at(p, rows, columns.begin, depth);
  size_t a_step = kPanelRows;
  if (needs_packing_a(p.a, rows.size() * depth.size(), columns.size())) {
    float* packed =
        thread_scratch(ScratchSlot::kPackedA, round_up(rows.size(), kPanelRows) * depth.size());
    pack_a(p, rows, depth, packed);
    top.a = packed;
    top.a_stride = kPanelRows;
    a_step *= depth.size();
  }
  size_t b_step = width * top.b_column_stride;
  if (packed_b != nullptr) {
    top.b = packed_b;
    top.b_row_stride = kTileColumns;
    b_step *= depth.size();
  }

  const size_t panels = divide_up(rows.size(), kPanelRows);
  next_a.spread_over(larger(1, rows.size() / kPanelRows * (columns.size() / kTileColumns)));
  constexpr size_t kMostRuns = 48;
  const float* runs[kMostRuns];
  const float** const runs_end = runs + smaller(kMostRuns, depth.size() / 4);

  for (size_t j = 0; j < columns.size(); j += width) {
    const size_t tile_columns = smaller(width, columns.size() - j);
    const size_t next_columns = smaller(width, columns.size() - j - tile_columns);
    Upcoming next_b;
    if (packed_b != nullptr) {
      next_b = {top.b + b_step, depth.size(), next_columns, depth.size()};
    } else if (!p.b.transposed) {
      next_b = {top.b + b_step, depth.size(), next_columns, top.b_column_stride};
    }
    next_b.spread_over(panels);
    Upcoming next_c{top.c + width * p.m, rows.size(), next_columns, p.m};
    next_c.spread_over(panels);
    TileProduct tile = top;
    for (size_t i = 0; i < rows.size(); i += kPanelRows) {
      tile.rows = smaller(kPanelRows, rows.size() - i);
      if (tile.rows == kPanelRows && tile_columns == kTileColumns) {
        const float** end =
            next_a.list(next_b.list(next_c.list(runs, runs_end), runs_end), runs_end);
        multiply_and_prefetch(tile, runs, end - runs);
      } else {
        tile_kernel(tile.rows, tile_columns)(tile);
      }
      move_down(tile, kPanelRows, a_step);
    }
    if (epilogue != nullptr && rows.end == p.m && depth.end == p.k)
      epilogue->offer((columns.begin + j + tile_columns) * p.m);
    move_right(top, width, b_step);
  }
}

}  // namespace

void multiply_in_blocks(const Product& p, Range rows, Range columns, Epilogue* epilogue) {
  const size_t depth = even_part(p.k, kMaxDepth, 4);
  // L2 has to hold a block of A, the next one, and what streams past.
  const size_t block_floats = smaller(l2_cache_bytes() / 3 / sizeof(float), kMaxBlockFloats);
  const size_t height = even_part(rows.size(), block_floats / larger(depth, 96), kPanelRows);
  const bool packs_b = needs_packing_b(p.b, depth, rows.size());
  const size_t width =
      packs_b ? even_part(columns.size(), kPackedColumns, kTileColumns) : columns.size();
  float* packed_b =
      packs_b ? thread_scratch(ScratchSlot::kPackedB, (width + kTileColumns) * depth) : nullptr;
  const Range all_depth{0, p.k};

  for (size_t j = columns.begin; j < columns.end; j += width) {
    const Range block_columns = columns.part(j, width);
    for (size_t k = 0; k < p.k; k += depth) {
      const Range block_depth = all_depth.part(k, depth);
      if (packs_b) pack_b(p, block_columns, block_depth, packed_b);
      for (size_t i = rows.begin; i < rows.end; i += height) {
        Upcoming next_a;
        if (i + height < rows.end) {
          next_a = block_of_a(p, rows.part(i + height, height), block_depth);
        } else if (k + depth < p.k) {
          next_a = block_of_a(p, rows.part(rows.begin, height), all_depth.part(k + depth, depth));
        }
        multiply_block(p, rows.part(i, height), block_columns, block_depth, packed_b, next_a,
                       epilogue);
      }
    }
  }
}

}  // namespace dynet::cpu::DYNET_ISA
