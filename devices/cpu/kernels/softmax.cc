#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/vectors.h"
#include "dynet_lite/devices/math/normaliser.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

using math::Normaliser;

/// Sums in blocks, so that the error does not grow with the length of a column.
template <class Term>
DYNET_FORMULA float column_sum(size_t rows, const Term& term) {
  constexpr size_t kBlock = 16384;
  double total = 0;
  for (size_t first = 0; first < rows; first += kBlock) {
    total += sum_of(smaller(kBlock, rows - first), [&](size_t i, auto lanes) DYNET_INLINE_LAMBDA {
      return term(first + i, lanes);
    });
  }
  return static_cast<float>(total);
}

/// Leaves each exp(x - shift) in `powers`, unless that is null. The powers take long enough to
/// fetch the next column meanwhile, and the column `out` that is written next.
Normaliser normalise(const float* x, size_t rows, float* powers, const float* out) {
  const auto element = [=](size_t i, auto lanes) DYNET_INLINE_LAMBDA { return lanes.load(x + i); };
  const float largest = max_of_lanes(
      fold(rows, -math::kInfinity, element, [](Floats a, Floats b) { return max(a, b); }));
  const float shift = Normaliser::shift_for(largest);
  const float total = column_sum(rows, [=](size_t i, auto lanes) DYNET_INLINE_LAMBDA {
    __builtin_prefetch(x + rows + i, 0, 2);
    __builtin_prefetch(out + i, 0, 2);
    const Floats power = math::exp(lanes.load(x + i) - shift);
    if (powers != nullptr) lanes.store(power, powers + i);
    return power;
  });
  return {shift, total};
}

template <class Term>
DYNET_FORMULA void put_column(size_t rows, Output out, const Term& term) {
  for_each_vector(rows, [&](size_t i, auto lanes) DYNET_INLINE_LAMBDA {
    const Floats value = term(i, lanes);
    lanes.store(out.accumulate ? value + lanes.load(out.v + i) : value, out.v + i);
  });
}

/// Puts gradients that sum to 0 over a column. That of a peak is what the others leave.
template <class Term>
DYNET_FORMULA void put_balanced(const Normaliser& norm, const float* powers, size_t rows, Output dx,
                                const Term& term) {
  if (!norm.is_peaked()) return put_column(rows, dx, term);
  const auto with_peak = [&](float peak) {
    return [=](size_t i, auto lanes) DYNET_INLINE_LAMBDA {
      return select(lanes.load(powers + i) == 1.F, Floats(peak), term(i, lanes));
    };
  };
  put_column(rows, dx, with_peak(-column_sum(rows, with_peak(0))));
}

void column_value(const Softmax& softmax, size_t column, float* y) {
  const size_t rows = softmax.rows;
  const float* x = softmax.x + column * rows;
  if (softmax.kind == SoftmaxKind::kProbabilities) {
    float* out = y + column * rows;
    const float scale = normalise(x, rows, out, out).reciprocal();
    put_column(rows, {out}, [=](size_t i, auto lanes) { return lanes.load(out + i) * scale; });
    return;
  }
  Normaliser norm = normalise(
      x, rows, nullptr, softmax.kind == SoftmaxKind::kLogProbabilities ? y + column * rows : x);
  if (norm.is_peaked()) {
    norm.rest = column_sum(rows, [=](size_t i, auto lanes) DYNET_INLINE_LAMBDA {
      const Floats below = lanes.load(x + i) - norm.shift;
      return select(below < 0.F, math::exp(below), Floats(0.F));
    });
  }
  if (softmax.kind == SoftmaxKind::kLogSumExp) {
    y[column] = norm.log_sum();
    return;
  }
  if (softmax.kind == SoftmaxKind::kPickNegLog) {
    y[column] = norm.loss_of(x[softmax.labels[column]]);
    return;
  }
  const float offset = norm.offset();
  put_column(rows, {y + column * rows},
             [=](size_t i, auto lanes) { return lanes.load(x + i) - norm.shift - offset; });
}

void column_gradient(const Softmax& softmax, size_t column, const float* all_dy, Output all_dx,
                     float* powers) {
  const size_t rows = softmax.rows;
  const Output dx{all_dx.v + column * rows, all_dx.accumulate};
  const Normaliser norm = normalise(softmax.x + column * rows, rows, powers, dx.v);
  const float scale = norm.reciprocal();
  const auto power = [=](size_t i, auto lanes) { return lanes.load(powers + i); };
  const auto dy = [=](size_t i, auto lanes) { return lanes.load(all_dy + column * rows + i); };
  if (softmax.kind == SoftmaxKind::kProbabilities) {
    const float mean = scale * column_sum(rows, [=](size_t i, auto lanes) {
                         return power(i, lanes) * dy(i, lanes);
                       });
    return put_balanced(norm, powers, rows, dx, [=](size_t i, auto lanes) {
      return power(i, lanes) * scale * (dy(i, lanes) - mean);
    });
  }
  if (softmax.kind == SoftmaxKind::kLogProbabilities) {
    const float weight = column_sum(rows, dy) * scale;
    return put_balanced(norm, powers, rows, dx, [=](size_t i, auto lanes) {
      return dy(i, lanes) - power(i, lanes) * weight;
    });
  }
  const bool picks = softmax.kind == SoftmaxKind::kPickNegLog;
  const float weight = all_dy[column] * scale;
  float pull = all_dy[column];
  if (picks && norm.is_peaked() && powers[softmax.labels[column]] == 1) {
    powers[softmax.labels[column]] = 0;
    pull = column_sum(rows, power) * weight;
  }
  put_column(rows, dx, [=](size_t i, auto lanes) { return power(i, lanes) * weight; });
  if (picks) dx.v[softmax.labels[column]] -= pull;
}

size_t columns_per_thread(const Softmax& softmax) {
  constexpr size_t kCostOfAColumn = 64;
  return kElementsPerThread / (softmax.rows + kCostOfAColumn);
}

}  // namespace

void SimdDevice::softmax(const Softmax& softmax, float* y) {
  parallel_ranges(softmax.columns, columns_per_thread(softmax), [&](size_t begin, size_t end) {
    for (size_t column = begin; column < end; ++column) column_value(softmax, column, y);
  });
}

void SimdDevice::softmax_gradient(const Softmax& softmax, const float* dy, Output dx) {
  parallel_ranges(softmax.columns, columns_per_thread(softmax), [&](size_t begin, size_t end) {
    float* powers = thread_scratch(ScratchSlot::kTile, softmax.rows);
    for (size_t column = begin; column < end; ++column) {
      column_gradient(softmax, column, dy, dx, powers);
    }
  });
}

}  // namespace dynet::cpu::DYNET_ISA
