// Chooses how to cut a matrix product into register tiles and among threads. Packing a factor costs
// as much as several columns of arithmetic, so each kind of skinny product has a way without it.

#include "dynet_lite/devices/cpu/kernels/gemm_parts.h"
#include "dynet_lite/devices/cpu/kernels/launch.h"
#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/transpose.h"
#include "dynet_lite/devices/cpu/kernels/vectors.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

constexpr size_t kMultiplyAddsPerThread = 16384 * kLanes;

/// For few columns, where reading A is the cost: it is read once, as it lies. A tall A goes a few
/// columns at a time, which are streams that the hardware can follow.
template <class Launch>
void multiply_thin(const Product& p, Range rows, Range columns, Launch launch) {
  constexpr size_t kStreams = 16;
  const bool tallest = p.n <= widest_tile(kMaxTileVectors);
  const size_t height =
      tallest ? even_part(rows.size(), kMaxTileVectors * kLanes, kLanes) : kPanelRows;
  const size_t width = tallest ? p.n : even_part(columns.size(), kTileColumns, 1);
  const size_t depth = rows.size() <= 2 * height ? p.k : tallest ? kStreams : 2 * kStreams;
  for (size_t k = 0; k < p.k; k += depth) {
    for (size_t i = rows.begin; i < rows.end; i += height) {
      for (size_t j = columns.begin; j < columns.end; j += width) {
        TileProduct tile = tile_at(p, i, j, k);
        tile.rows = smaller(height, rows.end - i);
        tile.depth = smaller(depth, p.k - k);
        launch(tile_kernel(tile.rows, smaller(width, columns.end - j)), tile);
      }
    }
  }
}

/// Whether dot products beat transposing A. Each ends in a sum across lanes, which depth pays off.
bool suits_dots(const Product& p) {
  if (!p.a.transposed || p.b.transposed || (p.k < kLanes && p.n > 1)) return false;
  return p.n <= smaller(3, p.k / (6 * kLanes) + 1) * kMaxDotColumns;
}

template <class Launch>
void multiply_all_dots(const Product& p, Range rows, Range columns, Launch launch) {
  const size_t width = even_part(columns.size(), kMaxDotColumns, 1);
  const size_t height =
      width == columns.size() ? rows.size() : round_up(kSmallFactor / 2 / p.k + 1, 4);
  for (size_t i = rows.begin; i < rows.end; i += height) {
    for (size_t j = columns.begin; j < columns.end; j += width) {
      TileProduct tile = tile_at(p, i, j, 0);
      tile.rows = smaller(height, rows.end - i);
      tile.depth = p.k;
      launch(multiply_by_dots, tile, smaller(width, columns.end - j));
    }
  }
}

bool is_row(const Product& p) {
  return p.m == 1 && (p.a.transposed || p.a.column_stride == 1) && !p.b.transposed && p.k >= kLanes;
}

/// One row times B is B's transpose times a column, which uses every lane.
void multiply_row(const Product& p, Range columns) {
  TileProduct tile = tile_at(p, 0, columns.begin, 0);
  const bool adds_scalar = p.addend != nullptr && p.addend_stride == 0;
  if (adds_scalar) tile.addend = nullptr;
  tile.a = tile.b;
  tile.a_stride = p.b.column_stride;
  tile.b = p.a.v;
  tile.rows = columns.size();
  tile.depth = p.k;
  multiply_by_dots(tile, 1);
  for (size_t j = 0; adds_scalar && j < columns.size(); ++j) tile.c[j] += *p.addend;
}

/// A batch of single rows with few columns each, to the bits of one at a time. Results go four at a
/// time, from whichever items, since a sum across lanes costs no more for four.
template <size_t kColumns>
void multiply_rows(const Product p, Range batch) {
  const size_t end = batch.end * kColumns;
  for (size_t first = batch.begin * kColumns; first < end; first += 4) {
    Floats sums[4] = {0.F, 0.F, 0.F, 0.F};
    const float* rows[4];
    const float* columns[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      const size_t item = smaller(first + i, end - 1) / kColumns;
      rows[i] = p.a.v + item * p.a.batch_stride;
      columns[i] = p.b.v + item * p.b.batch_stride + i % kColumns * p.b.column_stride;
    }
    for_each_vector(p.k, [&](size_t k, auto lanes) DYNET_INLINE_LAMBDA {
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i)
        sums[i] = mul_add(lanes.load(rows[i] + k), lanes.load(columns[i] + k), sums[i]);
    });
    const bool adds_each = p.addend != nullptr && p.addend_stride > 0;
    store_four_sums(sums, adds_each ? p.addend + first : nullptr, p.c + first, end - first);
  }
  if (p.addend == nullptr || p.addend_stride > 0) return;
  for (size_t item = batch.begin; item < batch.end; ++item) {
    for (size_t j = 0; j < kColumns; ++j) p.c[item * kColumns + j] += p.addend[item];
  }
}

/// An A of one panel that stays in L1 needs no blocks.
template <class Launch>
void multiply_panel(const Product& p, Range rows, Range columns, Launch launch) {
  const size_t widest = widest_tile(divide_up(rows.size(), kLanes));
  TileProduct tile = tile_at(p, rows.begin, columns.begin, 0);
  tile.rows = rows.size();
  tile.depth = p.k;
  for (size_t left = columns.size(); left > 0;) {
    // The last two tiles are evened out, as a very narrow one would wait on its own sums.
    const size_t width = left <= widest ? left : smaller(widest, (left + 1) / 2);
    launch(tile_kernel(tile.rows, width), tile);
    move_right(tile, width, width * tile.b_column_stride);
    left -= width;
  }
}

/// A column times a row, which has too little arithmetic for a tile to pay. For whole vectors only:
/// a partial one would overlap the next column, whose load would stall on its store.
void multiply_outer(const Product& p, Range rows, Range columns) {
  const TileProduct tile = tile_at(p, rows.begin, columns.begin, 0);
  const auto with_start = [=](const auto& start) DYNET_INLINE_LAMBDA {
    for (size_t j = 0; j < columns.size(); ++j) {
      const Floats element = tile.b[j * tile.b_column_stride];
      for (size_t i = 0; i < rows.size(); i += kLanes) {
        const Floats sum = mul_add(AllLanes::load(tile.a + i), element, start(i, j));
        AllLanes::store(sum, tile.c + j * tile.c_stride + i);
      }
    }
  };
  if (tile.addend == nullptr)
    return with_start([](size_t /*i*/, size_t /*j*/) { return Floats(0.F); });
  with_start(
      [=](size_t i, size_t j) { return AllLanes::load(tile.addend + j * tile.addend_stride + i); });
}

template <class Launch = RunNow>
void multiply_part(const Product& p, Range rows, Range columns, Epilogue* epilogue = nullptr,
                   Launch launch = {}) {
  if (is_row(p)) {
    launch(multiply_row, p, columns);
  } else if (p.k == 1 && !p.a.transposed && p.m % kLanes == 0) {
    launch(multiply_outer, p, rows, columns);
  } else if (suits_dots(p)) {
    multiply_all_dots(p, rows, columns, launch);
  } else if (!p.a.transposed && p.m <= kPanelRows && p.m * p.k <= kSmallFactor) {
    multiply_panel(p, rows, columns, launch);
  } else if (!p.a.transposed &&
             p.n <= (p.m > 2 * kPanelRows ? 3 * kTileColumns : widest_tile(kMaxTileVectors))) {
    multiply_thin(p, rows, columns, launch);
  } else {
    launch(multiply_in_blocks, p, rows, columns, epilogue);
  }
}

bool is_one_tile(const Product& p) {
  return p.m > 1 && p.m <= kPanelRows && p.n <= kTileColumns && !p.a.transposed;
}

DYNET_FORMULA TileProduct whole_tile(const Product& p) {
  TileProduct tile = tile_at(p, 0, 0, 0);
  tile.rows = p.m;
  tile.depth = p.k;
  return tile;
}

template <class Launch>
void multiply_whole(const Product& p, Launch launch) {
  if (is_one_tile(p)) return launch(tile_kernel(p.m, p.n), whole_tile(p));
  multiply_part(p, {0, p.m}, {0, p.n}, nullptr, launch);
}

void multiply_batch(const Product& p, Range batch) {
  if (is_row(p) && p.n == 1) return multiply_rows<1>(p, batch);
  if (is_row(p) && p.n == 2) return multiply_rows<2>(p, batch);
  const TileSteps steps{p.a.batch_stride, p.b.batch_stride, p.m * p.n,
                        p.m * (p.addend_stride > 0 ? p.n : 1)};
  TileProduct corner = whole_tile(p);
  steps.move(corner, batch.begin);
  if (is_one_tile(p)) return multiply_tiles(corner, p.n, steps, batch.size());
  Product item = p;
  for (size_t i = 0; i < batch.size(); ++i, steps.move(corner, 1)) {
    item.a.v = corner.a;
    item.b.v = corner.b;
    item.c = corner.c;
    item.addend = corner.addend;
    multiply_part(item, {0, p.m}, {0, p.n});
  }
}

bool is_worth_threads(const Product& p) { return p.m * p.n * p.k >= 2 * kMultiplyAddsPerThread; }

/// If A outweighs the rest, each thread reads only its own rows of it. Otherwise each takes the
/// columns that it has in its cache from the ops before, which also split by example.
bool splits_by_rows(const Product& p) {
  return p.m >= 2 * kPanelRows && p.m * p.k > 2 * p.n * (p.k + p.m);
}

size_t columns_per_thread(const Product& p) {
  return larger(kTileColumns, kMultiplyAddsPerThread / (p.m * p.k));
}

/// A product whose sums are longer than this is taken in slabs, so that rounding does not pile up.
constexpr size_t kDeepest = 16384;

[[gnu::noinline]] void multiply_in_slabs(Device& device, const Product& p) {
  constexpr size_t kSlab = kDeepest / 4;
  const size_t size = p.m * p.n * p.batch;
  Product slab = p;
  slab.k = kSlab;
  device.multiply(slab);
  slab.c = thread_scratch(ScratchSlot::kPartials, size);
  slab.addend = nullptr;
  for (size_t done = kSlab; done < p.k; done += kSlab) {
    slab.k = smaller(kSlab, p.k - done);
    slab.a.v = p.a.v + done * (p.a.transposed ? 1 : p.a.column_stride);
    slab.b.v = p.b.v + done * (p.b.transposed ? p.b.column_stride : 1);
    device.multiply(slab);
    device.move({slab.c, size, {p.c, true}, size, size, 1});
  }
}

}  // namespace

void multiply_here(const Product& p) { multiply_whole(p, RunNow()); }

bool SimdDevice::lower(const Product& p, Executable& executable) {
  constexpr size_t kSmall = kMultiplyAddsPerThread / 8;
  if (p.batch > 1 || p.k > kDeepest || p.m * p.n * p.k > kSmall) return false;
  multiply_whole(p, RunLater{executable});
  return true;
}

void SimdDevice::multiply(const Product& p) {
  if (p.k > kDeepest) {
    multiply_in_slabs(*this, p);
  } else if (p.batch > 1) {
    parallel_ranges(p.batch, kMultiplyAddsPerThread / (p.m * p.n * p.k),
                    [&](size_t begin, size_t end) {
                      multiply_batch(p, {begin, end});
                    });
  } else if (!is_worth_threads(p)) {
    multiply_here(p);
  } else if (splits_by_rows(p)) {
    const size_t grain = kMultiplyAddsPerThread / (kLanes * p.n * p.k);
    parallel_ranges(divide_up(p.m, kLanes), grain, [&](size_t begin, size_t end) {
      multiply_part(p, {begin * kLanes, smaller(end * kLanes, p.m)}, {0, p.n});
    });
  } else {
    parallel_ranges(p.n, columns_per_thread(p), [&](size_t begin, size_t end) {
      multiply_part(p, {0, p.m}, {begin, end});
    });
  }
}

void SimdDevice::multiply_and_run(const Product& p, const Program& program) {
  if (p.batch > 1 || p.k > kDeepest || !is_worth_threads(p) || splits_by_rows(p))
    return Device::multiply_and_run(p, program);
  parallel_ranges(p.n, columns_per_thread(p), [&](size_t begin, size_t end) {
    Epilogue epilogue{program, begin * p.m};
    multiply_part(p, {0, p.m}, {begin, end}, &epilogue);
    epilogue.run_to(end * p.m);
  });
}

}  // namespace dynet::cpu::DYNET_ISA
