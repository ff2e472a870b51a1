#pragma once

#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

/// Normalises along axis 0. kLogSumExp drops that axis; so does kPickNegLog, which takes a vector
/// and, as argument 1, one label or one for each example.
class SoftmaxOp final : public Op {
 public:
  explicit SoftmaxOp(SoftmaxKind which) : which_(which) { argument_types[1] = DType::kIndex; }
  Dim dim_forward(Span<Dim> xs) override;
  void forward(Call& call) const override;
  void backward(Call& call) const override;

 private:
  /// One for each column.
  const uint32_t* labels(Call& call) const;
  Softmax primitive(Call& call) const;

  SoftmaxKind which_;
};

}  // namespace dynet::detail
