#pragma once

#include <vector>

#include <dynet/tensor.h>

namespace dynet::python {

/// A copy of a value, or of positions in one, which outlives its graph.
struct PyTensor {
  PyTensor() = default;
  explicit PyTensor(const Tensor& tensor) : dim(tensor.d), values(as_vector(tensor)) {}
  explicit PyTensor(const IndexTensor& tensor);

  Dim dim{0};
  std::vector<float> values;
  bool holds_indices = false;
};

}  // namespace dynet::python
