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

bool is_thin(const Product& p) {
  const size_t few = p.m > 2 * kPanelRows ? 3 * kTileColumns : widest_tile(kMaxTileVectors);
  return !p.a.transposed && p.m > kPanelRows && p.n <= few;
}

/// For few columns, where reading A is the cost: it is read once, as it lies. A tall A goes a few
/// columns at a time, which are streams that the hardware can follow.
template <class Launch>
void multiply_thin(const Product& p, Range rows, Range columns, Launch launch) {
  constexpr size_t kStreams = 16;
  const bool tallest = p.n <= widest_tile(kMaxTileVectors);
  const size_t height =
      tallest ? even_part(rows.size(), kMaxTileVectors * kLanes, kLanes) : kPanelRows;
  const size_t width = tallest ? p.n : even_part(columns.size(), kTileColumns, 1);
  const bool is_small = rows.size() <= 2 * height || rows.size() * p.k <= 2 * kSmallFactor;
  const size_t depth = is_small ? p.k : tallest ? kStreams : 2 * kStreams;
  for (size_t k = 0; k < p.k; k += depth) {
    for (size_t i = rows.begin; i < rows.end; i += height) {
      for (size_t j = columns.begin; j < columns.end; j += width) {
        const TileProduct tile = tile_at(p, rows.part(i, height), j, Range{0, p.k}.part(k, depth));
        launch(tile_kernel(tile.rows, smaller(width, columns.end - j)), tile);
      }
    }
  }
}

/// Whether dot products beat transposing A. Each ends in a sum across lanes, which depth pays off.
bool suits_dots(const Product& p) {
  if (!p.a.transposed || p.b.transposed || (p.k < kLanes && p.n > 1)) return false;
  // So few rows would leave most lanes of a tile empty.
  constexpr size_t kCostOfFourSums = 16;
  if (divide_up(p.m, 4) * (4 * divide_up(p.k, kLanes) + kCostOfFourSums) < p.k) return true;
  return p.n <= smaller(3, p.k / (6 * kLanes) + 1) * kMaxDotColumns;
}

template <class Launch>
void multiply_all_dots(const Product& p, Range rows, Range columns, Launch launch) {
  const size_t width = even_part(columns.size(), kMaxDotColumns, 1);
  const size_t height =
      width == columns.size() ? rows.size() : round_up(kSmallFactor / 2 / p.k + 1, 4);
  for (size_t i = rows.begin; i < rows.end; i += height) {
    for (size_t j = columns.begin; j < columns.end; j += width) {
      const TileProduct tile = tile_at(p, rows.part(i, height), j, {0, p.k});
      launch(multiply_by_dots, tile, smaller(width, columns.end - j));
    }
  }
}

bool is_row(const Product& p) {
  return p.m == 1 && (p.a.transposed || p.a.column_stride == 1) && !p.b.transposed && p.k >= kLanes;
}

/// One row times B is B's transpose times a column, which uses every lane.
void multiply_row(const Product& p, Range columns) {
  TileProduct tile = tile_at(p, {0, 1}, columns.begin, {0, p.k});
  const bool adds_scalar = p.addend != nullptr && p.addend_stride == 0;
  if (adds_scalar) tile.addend = nullptr;
  tile.a = tile.b;
  tile.a_stride = p.b.column_stride;
  tile.b = p.a.v;
  tile.rows = columns.size();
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

[[gnu::flatten]] void multiply_row_by_column(const Product& p) { multiply_rows<1>(p, {0, 1}); }

/// The next of the parts into which `left` is cut. The last two are evened out, as a very small
/// tile would wait on its own sums.
size_t next_part(size_t left, size_t most, size_t unit) {
  return left <= most ? left : smaller(most, round_up((left + 1) / 2, unit));
}

/// Whether A stays in L1 and the rest in L2, so that blocks and prefetching would be wasted.
bool is_in_cache(const Product& p, Range rows, Range columns) {
  const bool is_one_panel = p.m <= kPanelRows && !p.a.transposed;
  return rows.size() * p.k <= kSmallFactor &&
         (is_one_panel || columns.size() * (rows.size() + p.k) <= 8 * kSmallFactor);
}

/// Covers a product with tiles, a panel of rows at a time. `corner` has its rows and its depth.
template <class Launch>
void multiply_panels(TileProduct corner, size_t columns, Launch launch) {
  for (size_t rows = corner.rows; rows > 0; rows -= corner.rows) {
    corner.rows = next_part(rows, kPanelRows, kLanes);
    const size_t widest = widest_tile(divide_up(corner.rows, kLanes));
    TileProduct tile = corner;
    for (size_t left = columns, width = 0; left > 0; left -= width) {
      width = next_part(left, widest, 1);
      launch(tile_kernel(tile.rows, width), tile);
      move_right(tile, width, width * tile.b_column_stride);
    }
    move_down(corner, corner.rows, corner.rows);
  }
}

void transpose_and_multiply(TileProduct corner, size_t columns) {
  const size_t stride = round_up(corner.rows, kLanes);
  float* turned = thread_scratch(ScratchSlot::kPackedA, stride * corner.depth);
  transpose(corner.a, corner.a_stride, corner.rows, corner.depth, turned, stride);
  corner.a = turned;
  corner.a_stride = stride;
  multiply_panels(corner, columns, RunNow());
}

/// A column times a row, which has too little arithmetic for a tile to pay. For whole vectors only:
/// a partial one would overlap the next column, whose load would stall on its store.
template <size_t kVectors>
void multiply_outer(const TileProduct& arguments, size_t columns) {
  TileProduct corner = arguments;
  for (size_t i = 0; i < corner.rows; i += kVectors * kLanes) {
    Floats a[kVectors];
    unrolled<kVectors>([&](size_t v) { a[v] = AllLanes::load(corner.a + v * kLanes); });
    const auto with_start = [&, tile = corner](const auto& start) DYNET_INLINE_LAMBDA {
      for (size_t j = 0; j < columns; ++j) {
        const Floats element = tile.b[j * tile.b_column_stride];
        unrolled<kVectors>([&](size_t v) DYNET_INLINE_LAMBDA {
          const Floats sum = mul_add(a[v], element, start(j * tile.addend_stride + v * kLanes));
          AllLanes::store(sum, tile.c + j * tile.c_stride + v * kLanes);
        });
      }
    };
    if (corner.addend == nullptr) {
      with_start([](size_t /*at*/) { return Floats(0.F); });
    } else {
      with_start([&](size_t at) { return AllLanes::load(corner.addend + at); });
    }
    move_down(corner, kVectors * kLanes, kVectors * kLanes);
  }
}

auto outer_kernel(size_t rows) {
  return rows % (4 * kLanes) == 0   ? multiply_outer<4>
         : rows % (2 * kLanes) == 0 ? multiply_outer<2>
                                    : multiply_outer<1>;
}

template <class Launch = RunNow>
void multiply_part(const Product& p, Range rows, Range columns, Epilogue* epilogue = nullptr,
                   Launch launch = {}) {
  const TileProduct corner = tile_at(p, rows, columns.begin, {0, p.k});
  if (is_row(p) && p.n == 1) {
    launch(multiply_row_by_column, p);
  } else if (is_row(p)) {
    launch(multiply_row, p, columns);
  } else if (p.k == 1 && !p.a.transposed && p.m % kLanes == 0 && p.n > 1) {
    launch(outer_kernel(rows.size()), corner, columns.size());
  } else if (suits_dots(p)) {
    multiply_all_dots(p, rows, columns, launch);
  } else if (is_thin(p)) {
    multiply_thin(p, rows, columns, launch);
  } else if (is_in_cache(p, rows, columns) && p.a.transposed) {
    launch(transpose_and_multiply, corner, columns.size());
  } else if (is_in_cache(p, rows, columns)) {
    multiply_panels(corner, columns.size(), launch);
  } else {
    launch(multiply_in_blocks, p, rows, columns, epilogue);
  }
}

bool is_one_tile(const Product& p) {
  return p.m > 1 && p.m <= kPanelRows && p.n <= kTileColumns && !p.a.transposed;
}

DYNET_FORMULA TileProduct whole_tile(const Product& p) { return tile_at(p, {0, p.m}, 0, {0, p.k}); }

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
    const size_t grain = kMultiplyAddsPerThread / (p.m * p.n * p.k);
    parallel_ranges(p.batch, grain, [&](size_t begin, size_t end) {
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
