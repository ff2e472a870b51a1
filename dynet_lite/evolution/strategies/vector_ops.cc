#include "dynet_lite/evolution/strategies/vector_ops.h"

#include <algorithm>
#include <cmath>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/layout.h"
#include "dynet_lite/devices/program.h"

namespace dynet::detail {

void scale_vector(float* x, size_t count, float factor) {
  scale(host_device(), x, factor, x, count);
}

void multiply_vectors(float* x, const float* y, size_t count) {
  multiply_columns(host_device(), x, y, count, 1);
}

void multiply_columns(Device& device, float* matrix, const float* column, size_t rows,
                      size_t columns) {
  Layout repeated;
  repeated.add_loop(rows, 1);
  repeated.add_loop(columns, 0);
  Program program(rows * columns, 1);
  const uint8_t left = program.load(matrix);
  const uint8_t right =
      program.read(program.add_operand(column, rows), columns > 1 ? &repeated : nullptr);
  program.store(matrix, program.apply(functor_of<math::Multiply>(), left, right));
  device.run(program);
}

void add_scaled(float* sum, const float* x, size_t count, float factor) {
  add_columns(host_device(), sum, count, x, count, &factor, 1);
}

void add_columns(Device& device, float* sum, size_t rows, const float* matrix, size_t column_stride,
                 const float* factors, size_t columns) {
  device.multiply({rows, 1, columns, {matrix, column_stride}, {factors, columns}, sum, sum, rows});
}

double l1_norm(Span<float> x) {
  double sum = 0;
  for (const float number : x) sum += std::abs(number);
  return sum;
}

double dot(const float* x, const float* y, size_t count) {
  // Chunks short enough for float sums, added up in double.
  constexpr size_t kChunk = 4096;
  double total = 0;
  for (size_t begin = 0; begin < count; begin += kChunk) {
    const size_t length = std::min(kChunk, count - begin);
    float part = 0;
    host_device().multiply({1, 1, length, {x + begin, length, true}, {y + begin, length}, &part});
    total += part;
  }
  return total;
}

}  // namespace dynet::detail
