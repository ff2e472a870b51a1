#pragma once

namespace dynet {

/// How an exported C file stores its matrices and filters. Vectors stay float32, as does all
/// arithmetic.
enum class WeightFormat {
  kFloat32,
  kFloat16,
  /// A byte for each weight, and a float for the scale of each row.
  kInt8,
};

}  // namespace dynet
