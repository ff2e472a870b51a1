// The kernels of MemberLanes.

#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/transpose.h"
#include "dynet_lite/devices/loop.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

/// Vectors in the lanes that are multiplied at a time, which make one cache line.
constexpr size_t kVectorsPerRow = kMemberLanes / kLanes;
/// Rows of the result at a time. Eight sums hide the latency of the additions.
constexpr size_t kPanelRows = 8 / kVectorsPerRow;

/// Calls visit(first row, rows) for whole panels, and then for single rows; or in reverse.
template <class Visit>
DYNET_FORMULA void for_each_panel(size_t rows, bool backwards, const Visit& visit) {
  const size_t whole = rows / kPanelRows;
  const size_t panels = whole + rows % kPanelRows;
  for (size_t turn = 0; turn < panels; ++turn) {
    const size_t i = backwards ? panels - 1 - turn : turn;
    if (i < whole) {
      visit(i * kPanelRows, std::integral_constant<size_t, kPanelRows>());
    } else {
      visit(whole * kPanelRows + i - whole, std::integral_constant<size_t, 1>());
    }
  }
}

/// Some rows of one column of a product, in kMemberLanes lanes. Steps count floats.
struct LanePanel {
  const float* a;
  size_t row_step, a_step;
  const float* b;
  size_t b_step, depth;
  const float* addend;
  float* c;
  size_t width;
};

template <size_t kRows>
DYNET_FORMULA void multiply_panel(const LanePanel& panel) {
  constexpr size_t kSums = kRows * kVectorsPerRow;
  const auto in_result = [&](size_t i) DYNET_INLINE_LAMBDA {
    return i / kVectorsPerRow * panel.width + i % kVectorsPerRow * kLanes;
  };
  Floats sums[kSums];
  unrolled<kSums>([&](size_t i) DYNET_INLINE_LAMBDA {
    sums[i] = panel.addend != nullptr ? AllLanes::load(panel.addend + in_result(i)) : 0.F;
  });
  const float* a = panel.a;
  const float* b = panel.b;
  for (size_t k = 0; k < panel.depth; ++k, a += panel.a_step, b += panel.b_step) {
    unrolled<kSums>([&](size_t i) DYNET_INLINE_LAMBDA {
      const size_t lane = i % kVectorsPerRow * kLanes;
      const Floats weights = AllLanes::load(a + i / kVectorsPerRow * panel.row_step + lane);
      sums[i] = mul_add(weights, AllLanes::load(b + lane), sums[i]);
    });
  }
  unrolled<kSums>([&](size_t i)
                      DYNET_INLINE_LAMBDA { AllLanes::store(sums[i], panel.c + in_result(i)); });
}

/// Column j of an item of the batch, in the lanes from `lane` on.
void multiply_column(const LaneProduct& lanes, size_t item, size_t j, size_t lane) {
  const auto& [p, width, is_packed, backwards] = lanes;
  const size_t a_stride = p.a.column_stride * width;
  const size_t b_stride = p.b.column_stride * width;
  const size_t result = (item * p.n + j) * p.m * width + lane;
  const size_t addend = p.addend_stride > 0 ? result : item * p.m * width + lane;
  const float* a = p.a.v + item * p.a.batch_stride * width + lane;
  const float* b = p.b.v + item * p.b.batch_stride * width + lane;
  LanePanel panel{};
  panel.row_step = is_packed ? kMemberLanes : p.a.transposed ? a_stride : width;
  panel.a_step = p.a.transposed ? width : a_stride;
  panel.b = b + j * (p.b.transposed ? width : b_stride);
  panel.b_step = p.b.transposed ? b_stride : width;
  panel.depth = p.k;
  panel.width = width;
  for_each_panel(p.m, backwards, [&](size_t first, auto rows) DYNET_INLINE_LAMBDA {
    const Product& product = lanes.product;
    panel.a = a + first * panel.row_step;
    if (lanes.is_packed) {
      panel.a = product.a.v + (lane * product.m + first * kMemberLanes) * product.k;
      panel.a_step = rows * kMemberLanes;
    }
    const size_t row = first * lanes.width;
    panel.addend = product.addend != nullptr ? product.addend + addend + row : nullptr;
    panel.c = product.c + result + row;
    multiply_panel<decltype(rows)::value>(panel);
  });
}

}  // namespace

void SimdDevice::multiply_lanes(const LaneProduct& lanes) {
  for (size_t turn = 0; turn < lanes.width; turn += kMemberLanes) {
    const size_t lane = lanes.backwards ? lanes.width - kMemberLanes - turn : turn;
    for (size_t item = 0; item < lanes.product.batch; ++item) {
      for (size_t j = 0; j < lanes.product.n; ++j) multiply_column(lanes, item, j, lane);
    }
  }
}

void SimdDevice::pack_lanes(const float* matrices, size_t stride, size_t count, size_t rows,
                            size_t columns, float* to) {
  for_each_panel(rows, false, [&](size_t first, size_t height) {
    for (size_t k = 0; k < columns; ++k, to += height * kMemberLanes)
      transpose(matrices + k * rows + first, stride, count, height, to, kMemberLanes);
  });
}

void SimdDevice::transpose(const float* from, size_t from_stride, size_t rows, size_t columns,
                           float* to, size_t to_stride) {
  DYNET_ISA::transpose(from, from_stride, rows, columns, to, to_stride);
}

}  // namespace dynet::cpu::DYNET_ISA
