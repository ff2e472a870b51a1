#pragma once

#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

/// Normalises along axis 0. kLogSumExp drops that axis; so does kPickNegLog, which takes a vector
/// and, as argument 1, one label or one for each example.
class SoftmaxOp final : public Op {
 public:
  explicit SoftmaxOp(SoftmaxKind which) : which_(which) { argument_types[1] = DType::kIndex; }

  SoftmaxKind which() const { return which_; }

  Dim dim_forward(Span<Dim> xs) override {
    if (which_ == SoftmaxKind::kLogSumExp) return without_axis(xs[0], 0);
    if (which_ != SoftmaxKind::kPickNegLog) return xs[0];
    check(xs[0].batch_size() == xs[0].rows(), "the scores ", xs[0],
          " are not a vector; reshape them");
    check(xs[0].bd == xs[1].bd || xs[1].bd == 1, "there are ", xs[1].bd, " labels for the scores ",
          xs[0], "; give one for each example");
    check(xs[1].batch_size() == 1, "the labels ", xs[1], " are lists; give one for each example");
    check_indices(1, xs[0].rows());
    return Dim({1}, xs[0].bd);
  }

  void forward(Call& call) const override { call.device.softmax(primitive(call), call.out); }

  void backward(Call& call) const override {
    call.device.softmax_gradient(primitive(call), call.dy(), call.dx(0));
  }

 private:
  /// One for each column.
  const uint32_t* labels(Call& call) const {
    if (x_size(1) == size()) return call.indices(1);
    float* repeated = call.scratch.floats(call.copies * size());
    for (size_t copy = 0; copy < call.copies; ++copy) {
      call.device.move({call.x(1) + copy, 0, {repeated + copy * size()}, 1, 1, size()});
    }
    return reinterpret_cast<const uint32_t*>(repeated);
  }

  Softmax primitive(Call& call) const {
    const size_t rows = x_dim(0).rows();
    return {which_, call.x(0), rows, x_size(0) / rows * call.copies,
            arity() == 2 ? labels(call) : nullptr};
  }

  SoftmaxKind which_;
};

}  // namespace dynet::detail
