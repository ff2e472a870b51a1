#pragma once

// Arithmetic on host vectors through the CPU device, whose kernels use the widest instruction set.

#include <cstddef>

#include "dynet_lite/devices/device_manager.h"

namespace dynet::detail {

/// x *= factor.
void scale_vector(float* x, size_t count, float factor);
/// x *= y, element by element. They may be the same.
void multiply_vectors(float* x, const float* y, size_t count);
/// Multiplies each column of a matrix by `column`, element by element, on any device.
void multiply_columns(Device& device, float* matrix, const float* column, size_t rows,
                      size_t columns);
/// sum += factor * x.
void add_scaled(float* sum, const float* x, size_t count, float factor);
/// sum += matrix * factors, adding the columns in order, on any device.
void add_columns(Device& device, float* sum, size_t rows, const float* matrix, size_t column_stride,
                 const float* factors, size_t columns);
/// The sum of |x|.
double l1_norm(Span<float> x);
/// The sum of x * y.
double dot(const float* x, const float* y, size_t count);

}  // namespace dynet::detail
