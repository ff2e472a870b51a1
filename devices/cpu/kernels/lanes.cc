// The kernels of MemberLanes.

#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/transpose.h"
#include "dynet_lite/devices/loop.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

/// Vectors in the lanes that are multiplied at a time, which make one cache line.
constexpr size_t kVectorsPerRow = kMemberLanes / kLanes;
/// Rows of the result at a time. Eight sums hide the latency of the additions.
constexpr size_t kRowsAtOnce = 8 / kVectorsPerRow;

/// One column of a product in kMemberLanes lanes. Steps count floats.
struct LaneColumn {
  const float* a;
  size_t row_step, a_step;
  const float* b;
  size_t b_step, depth;
  const float* addend;
  float* c;
  size_t width;
};

template <size_t kRows>
DYNET_FORMULA void multiply_rows(const LaneColumn& column, size_t first) {
  constexpr size_t kSums = kRows * kVectorsPerRow;
  const auto in_result = [&](size_t i) DYNET_INLINE_LAMBDA {
    return (first + i / kVectorsPerRow) * column.width + i % kVectorsPerRow * kLanes;
  };
  Floats sums[kSums];
  unrolled<kSums>([&](size_t i) DYNET_INLINE_LAMBDA {
    sums[i] = column.addend != nullptr ? AllLanes::load(column.addend + in_result(i)) : 0.F;
  });
  const float* a = column.a + first * column.row_step;
  const float* b = column.b;
  for (size_t k = 0; k < column.depth; ++k, a += column.a_step, b += column.b_step) {
    unrolled<kSums>([&](size_t i) DYNET_INLINE_LAMBDA {
      const size_t lane = i % kVectorsPerRow * kLanes;
      const Floats weights = AllLanes::load(a + i / kVectorsPerRow * column.row_step + lane);
      sums[i] = mul_add(weights, AllLanes::load(b + lane), sums[i]);
    });
  }
  unrolled<kSums>([&](size_t i)
                      DYNET_INLINE_LAMBDA { AllLanes::store(sums[i], column.c + in_result(i)); });
}

void multiply_column(const LaneColumn& column, size_t rows) {
  size_t row = 0;
  for (; row + kRowsAtOnce <= rows; row += kRowsAtOnce) multiply_rows<kRowsAtOnce>(column, row);
  for (; row + 2 <= rows; row += 2) multiply_rows<2>(column, row);
  if (row < rows) multiply_rows<1>(column, row);
}

}  // namespace

void SimdDevice::multiply_lanes(const Product& p, size_t width) {
  const size_t a_stride = p.a.column_stride * width;
  const size_t b_stride = p.b.column_stride * width;
  for (size_t item = 0; item < p.batch; ++item) {
    for (size_t lane = 0; lane < width; lane += kMemberLanes) {
      for (size_t j = 0; j < p.n; ++j) {
        const size_t result = (item * p.n + j) * p.m * width + lane;
        const size_t addend = p.addend_stride > 0 ? result : item * p.m * width + lane;
        const size_t b_column = j * (p.b.transposed ? width : b_stride);
        multiply_column({.a = p.a.v + item * p.a.batch_stride * width + lane,
                         .row_step = p.a.transposed ? a_stride : width,
                         .a_step = p.a.transposed ? width : a_stride,
                         .b = p.b.v + item * p.b.batch_stride * width + b_column + lane,
                         .b_step = p.b.transposed ? b_stride : width,
                         .depth = p.k,
                         .addend = p.addend != nullptr ? p.addend + addend : nullptr,
                         .c = p.c + result,
                         .width = width},
                        p.m);
      }
    }
  }
}

void SimdDevice::transpose(const float* from, size_t from_stride, size_t rows, size_t columns,
                           float* to, size_t to_stride) {
  DYNET_ISA::transpose(from, from_stride, rows, columns, to, to_stride);
}

}  // namespace dynet::cpu::DYNET_ISA
