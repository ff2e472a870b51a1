#pragma once

#include "dynet_lite/devices/cpu/kernels/simd.h"

namespace dynet::cpu::DYNET_ISA {

/// c += a * b, where b is read through tables: b(k, j) is b[b_rows[k] + b_columns[j]]. The patches
/// of an image form such a matrix, so a convolution need not copy them out.
struct IndirectProduct {
  /// `rows` is a whole number of vectors, and the stride of a's columns and of c's.
  size_t rows, columns, depth;
  const float* a;
  const float* b;
  const size_t* b_rows;
  /// In rising order.
  const size_t* b_columns;
  float* c;
  /// Which column of c each column of the product goes to. Null for its own.
  const size_t* c_columns = nullptr;
  /// If not null, one column that takes the place of what c holds.
  const float* start = nullptr;
};

void multiply_indirect(const IndirectProduct& product);

}  // namespace dynet::cpu::DYNET_ISA
