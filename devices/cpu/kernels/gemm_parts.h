#pragma once

// What the ways of cutting a product into tiles have in common.

#include "dynet_lite/devices/cpu/kernels/gemm_tiles.h"
#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/primitives.h"

namespace dynet::cpu::DYNET_ISA {

/// Floats of A that stay in L1 as they lie, and so need no packing.
inline constexpr size_t kSmallFactor = 6144;

struct Range {
  size_t size() const { return end - begin; }
  /// At most `most` of it, from `first` on.
  Range part(size_t first, size_t most) const { return {first, smaller(first + most, end)}; }

  size_t begin, end;
};

/// Runs a program over the columns of a result as they are finished.
struct Epilogue {
  void run_to(size_t end) {
    if (end > done) run_part(program, done, end);
    done = end;
  }
  /// Waits for enough elements to pay for a call, which still lie in L1.
  void offer(size_t end) {
    if (end - done >= 1024) run_to(end);
  }

  const detail::Program& program;
  /// Counts elements.
  size_t done;
};

/// The size of the parts when `total` is cut evenly into multiples of `unit` of about `most`.
DYNET_FORMULA size_t even_part(size_t total, size_t most, size_t unit) {
  return total <= most ? total : round_up(divide_up(total, divide_up(total, most)), unit);
}

/// Those rows and that part of the depth, from column j on, in the product's own factors.
DYNET_FORMULA TileProduct tile_at(const detail::Product& p, Range rows, size_t j, Range depth) {
  const size_t i = rows.begin;
  const size_t k = depth.begin;
  TileProduct tile{};
  tile.rows = rows.size();
  tile.depth = depth.size();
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

DYNET_FORMULA void move_right(TileProduct& tile, size_t columns, size_t b_step) {
  tile.b += b_step;
  tile.c += columns * tile.c_stride;
  if (tile.addend != nullptr) tile.addend += columns * tile.addend_stride;
}

DYNET_FORMULA void move_down(TileProduct& tile, size_t rows, size_t a_step) {
  tile.a += a_step;
  tile.c += rows;
  if (tile.addend != nullptr) tile.addend += rows;
}

/// The way for a product that is not small along any side. The epilogue may be null.
void multiply_in_blocks(const detail::Product& p, Range rows, Range columns, Epilogue* epilogue);

}  // namespace dynet::cpu::DYNET_ISA
