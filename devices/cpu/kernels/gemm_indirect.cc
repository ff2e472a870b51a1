#include "dynet_lite/devices/cpu/kernels/gemm_indirect.h"

#include "dynet_lite/devices/cpu/kernels/gemm_tiles.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

/// The pointer, in a register of its own that the compiler cannot fold into other addresses.
DYNET_FORMULA const float* opaque(const float* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

/// `kVectors` vectors of rows from `row` on. A tile is `kRuns` runs of `kRun` columns that lie side
/// by side in b, and each run takes an address register. Runs past the end repeat the last one.
template <size_t kVectors, size_t kRuns, size_t kRun>
void multiply_indirect_panel(const IndirectProduct p, size_t row) {
  constexpr size_t kColumns = kRuns * kRun;
  for (size_t first = 0; first < p.columns; first += kColumns) {
    const auto column_of = [&](size_t j) DYNET_INLINE_LAMBDA {
      return smaller(first + j / kRun * kRun, p.columns - kRun) + j % kRun;
    };
    const auto c_of = [&](size_t j) DYNET_INLINE_LAMBDA {
      return p.c + (p.c_columns != nullptr ? p.c_columns[column_of(j)] : column_of(j)) * p.rows +
             row;
    };
    const float* runs[kRuns];
    unrolled<kRuns>([&](size_t r) DYNET_INLINE_LAMBDA {
      runs[r] = opaque(p.b + p.b_columns[column_of(r * kRun)]);
    });
    Floats sums[kColumns][kVectors];
    unrolled<kColumns * kVectors>([&](size_t i) DYNET_INLINE_LAMBDA {
      const float* start = p.start != nullptr ? p.start + row : c_of(i / kVectors);
      sums[i / kVectors][i % kVectors] = AllLanes::load(start + i % kVectors * kLanes);
    });
    const float* a = p.a + row;
    for (const size_t* k = p.b_rows; k != p.b_rows + p.depth; ++k, a += p.rows) {
      const float* b[kRuns];
      // On Intel's cores a multiply-add whose address has an index takes twice the issue slots.
      unrolled<kRuns>([&](size_t r) DYNET_INLINE_LAMBDA {
        b[r] = kRun > 1 ? opaque(runs[r] + *k) : runs[r] + *k;
      });
      add_outer_product(
          sums, [&](size_t v) DYNET_INLINE_LAMBDA { return AllLanes::load(a + v * kLanes); },
          [&](size_t j) DYNET_INLINE_LAMBDA { return b[j / kRun][j % kRun]; });
    }
    unrolled<kColumns * kVectors>([&](size_t i) DYNET_INLINE_LAMBDA {
      AllLanes::store(sums[i / kVectors][i % kVectors], c_of(i / kVectors) + i % kVectors * kLanes);
    });
  }
}

/// Whether the columns come in runs of that length, as an image's pixels and a window's taps do.
[[maybe_unused]] bool has_runs_of(const IndirectProduct& p, size_t run) {
  if (p.columns % run != 0) return false;
  for (size_t j = 0; j < p.columns; j += run) {
    if (p.b_columns[j + run - 1] != p.b_columns[j] + run - 1) return false;
  }
  return true;
}

}  // namespace

void multiply_indirect(const IndirectProduct& product) {
  for (size_t row = 0; row < product.rows; row += kPanelRows) {
    const size_t vectors = smaller(kPanelRows, product.rows - row) / kLanes;
    // A tile of one vector needs more columns than there are address registers.
    if constexpr (kRegisters == 32) {
      if (vectors == 1 && has_runs_of(product, 4))
        return multiply_indirect_panel<1, 4, 4>(product, row);
      if (vectors == 1 && has_runs_of(product, 5))
        return multiply_indirect_panel<1, 5, 5>(product, row);
      if (vectors == 1 && has_runs_of(product, 3))
        return multiply_indirect_panel<1, 3, 3>(product, row);
    }
    unrolled<kPanelVectors>([&](auto i) {
      if (vectors == i + 1)
        multiply_indirect_panel<i + 1, smaller(8, widest_tile(i + 1)), 1>(product, row);
    });
  }
}

}  // namespace dynet::cpu::DYNET_ISA
