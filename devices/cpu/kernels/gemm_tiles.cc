#include "dynet_lite/devices/cpu/kernels/gemm_tiles.h"

#include <utility>

#include "dynet_lite/devices/cpu/kernels/transpose.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

/// `kTiles` tiles at once, which lie `steps` apart. `drive(step)` calls step() once for each
/// column of A.
template <size_t kVectors, size_t kColumns, bool kRagged, size_t kTiles = 1, class Drive>
DYNET_FORMULA void compute_tile(const TileProduct& tile, const Drive& drive,
                                const TileSteps& steps = {}) {
  const FirstLanes last(tile.rows - (kVectors - 1) * kLanes);
  const auto load = [&](const float* column, size_t v) DYNET_INLINE_LAMBDA {
    const float* from = column + v * kLanes;
    return kRagged && v + 1 == kVectors ? last.load_settled(from) : AllLanes::load(from);
  };
  Floats sums[kTiles][kColumns][kVectors];
  const auto for_each_sum = [&](const auto& body) DYNET_INLINE_LAMBDA {
    unrolled<kTiles * kColumns * kVectors>([&](size_t i) DYNET_INLINE_LAMBDA {
      body(i / kVectors / kColumns, i / kVectors % kColumns, i % kVectors);
    });
  };

  for_each_sum([&](size_t t, size_t j, size_t v) DYNET_INLINE_LAMBDA { sums[t][j][v] = 0.F; });
  if (tile.addend != nullptr) {
    for_each_sum([&](size_t t, size_t j, size_t v) DYNET_INLINE_LAMBDA {
      sums[t][j][v] = load(tile.addend + t * steps.addend + j * tile.addend_stride, v);
    });
  }

  const float* a = tile.a;
  const float* b = tile.b;
  drive([&]() DYNET_INLINE_LAMBDA {
    unrolled<kTiles>([&](size_t t) DYNET_INLINE_LAMBDA {
      add_outer_product(
          sums[t], [&](size_t v) DYNET_INLINE_LAMBDA { return load(a + t * steps.a, v); },
          [&](size_t j) DYNET_INLINE_LAMBDA { return b[t * steps.b + j * tile.b_column_stride]; });
    });
    b += tile.b_row_stride;
    a += tile.a_stride;
  });

  float* const c = tile.c;
  const size_t c_stride = tile.c_stride;
  const size_t c_step = steps.c;
  for_each_sum([&](size_t t, size_t j, size_t v) DYNET_INLINE_LAMBDA {
    float* to = c + t * c_step + j * c_stride + v * kLanes;
    if (kRagged && v + 1 == kVectors) return last.store(sums[t][j][v], to);
    AllLanes::store(sums[t][j][v], to);
  });
}

/// Drives a tile through its depth, and does nothing else.
struct Plainly {
  template <class Step>
  DYNET_FORMULA void operator()(const Step& step) const {
    for (size_t k = depth; k > 0; --k) step();
  }

  size_t depth;
};

template <size_t kVectors, size_t kColumns, bool kRagged>
void multiply_tile(const TileProduct& tile) {
  compute_tile<kVectors, kColumns, kRagged>(tile, Plainly{tile.depth});
}

/// A tile of so few sums waits on each of them, so two go together.
template <size_t kVectors, size_t kColumns>
void multiply_twins(TileProduct tile, const TileSteps steps, size_t pairs) {
  for (; pairs > 0; --pairs, steps.move(tile, 2)) {
    compute_tile<kVectors, kColumns, false, 2>(tile, Plainly{tile.depth}, steps);
  }
}

struct TileTable {
  template <size_t... kIndex>
  constexpr explicit TileTable(std::index_sequence<kIndex...> /*indices*/) {
    (enter<kIndex / kMaxTileColumns + 1, kIndex % kMaxTileColumns + 1>(), ...);
  }

  template <size_t kVectors, size_t kColumns>
  constexpr void enter() {
    if constexpr (kColumns <= widest_tile(kVectors)) {
      kernels[kVectors - 1][kColumns - 1][0] = multiply_tile<kVectors, kColumns, false>;
      kernels[kVectors - 1][kColumns - 1][1] = multiply_tile<kVectors, kColumns, true>;
    }
  }

  TileKernel kernels[kMaxTileVectors][kMaxTileColumns][2] = {};
};

constexpr TileTable kTileTable{std::make_index_sequence<kMaxTileVectors * kMaxTileColumns>()};

/// Four rows of c at a time. Rows past the end repeat the last one, and are not stored.
template <size_t kColumns>
void multiply_dots(const TileProduct& arguments) {
  const TileProduct tile = arguments;
  const auto put_rows = [&](size_t row, size_t count) DYNET_INLINE_LAMBDA {
    const float* a = tile.a + row * tile.a_stride;
    Floats sums[kColumns][4];
    unrolled<4 * kColumns>([&](size_t i) DYNET_INLINE_LAMBDA { sums[i / 4][i % 4] = 0.F; });
    for_each_vector(tile.depth, [&](size_t k, auto lanes) DYNET_INLINE_LAMBDA {
      add_outer_product(
          sums,
          [&](size_t r) DYNET_INLINE_LAMBDA {
            return lanes.load_settled(a + smaller(r, count - 1) * tile.a_stride + k);
          },
          [&](size_t j)
              DYNET_INLINE_LAMBDA { return lanes.load(tile.b + j * tile.b_column_stride + k); });
    });
    unrolled<kColumns>([&](size_t j) DYNET_INLINE_LAMBDA {
      const float* addend =
          tile.addend != nullptr ? tile.addend + j * tile.addend_stride + row : nullptr;
      store_four_sums(sums[j], addend, tile.c + j * tile.c_stride + row, count);
    });
  };
  size_t row = 0;
  for (; row + 4 <= tile.rows; row += 4) put_rows(row, 4);
  if (row < tile.rows) put_rows(row, tile.rows - row);
}

}  // namespace

TileKernel tile_kernel(size_t rows, size_t columns) {
  return kTileTable.kernels[(rows - 1) / kLanes][columns - 1][rows % kLanes != 0 ? 1 : 0];
}

void multiply_tiles(TileProduct tile, size_t columns, const TileSteps& steps, size_t count) {
  if (tile.rows <= 2 * kLanes && tile.rows % kLanes == 0 && columns <= 2) {
    constexpr decltype(&multiply_twins<1, 1>) kTwins[2][2] = {
        {multiply_twins<1, 1>, multiply_twins<1, 2>}, {multiply_twins<2, 1>, multiply_twins<2, 2>}};
    kTwins[(tile.rows - 1) / kLanes][columns - 1](tile, steps, count / 2);
    steps.move(tile, count / 2 * 2);
    count %= 2;
  }
  const TileKernel kernel = tile_kernel(tile.rows, columns);
  for (; count > 0; --count, steps.move(tile, 1)) kernel(tile);
}

void multiply_and_prefetch(const TileProduct& arguments, const float* const* runs, size_t count) {
  const auto drive = [=, depth = arguments.depth](const auto& step) DYNET_INLINE_LAMBDA {
    const auto four_steps = [&]() DYNET_INLINE_LAMBDA {
      unrolled<4>([&](size_t /*k*/) DYNET_INLINE_LAMBDA { step(); });
    };
    // A longer inner loop would have its end mispredicted.
    constexpr uint32_t kLongestPace = 4;
    const uint32_t fours = depth / 4;
    const uint32_t pace = count * kLongestPace <= fours ? kLongestPace : fours / uint32_t(count);
    for (size_t i = 0; i < count; ++i) {
      for (size_t j = 0; j < kPrefetchRun; j += kLine) __builtin_prefetch(runs[i] + j, 0, 2);
      Plainly{pace}(four_steps);
    }
    Plainly{fours - count * pace}(four_steps);
    Plainly{depth % 4}(step);
  };
  // One of B's strides is 1, and the compiler saves address arithmetic if it knows which.
  TileProduct tile = arguments;
  if (tile.b_row_stride == 1) return compute_tile<kPanelVectors, kTileColumns, false>(tile, drive);
  tile.b_column_stride = 1;
  compute_tile<kPanelVectors, kTileColumns, false>(tile, drive);
}

void multiply_by_dots(const TileProduct& product, size_t columns) {
  unrolled<kMaxDotColumns>([&](auto i) {
    if (columns == i + 1) multiply_dots<i + 1>(product);
  });
}

}  // namespace dynet::cpu::DYNET_ISA
