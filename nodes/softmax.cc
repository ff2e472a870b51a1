#include "dynet_lite/nodes/softmax.h"

namespace dynet::detail {

Dim SoftmaxOp::dim_forward(Span<Dim> xs) {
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

const uint32_t* SoftmaxOp::labels(Call& call) const {
  if (x_size(1) == size()) return call.indices(1);
  float* repeated = call.scratch.floats(call.copies * size());
  for (size_t copy = 0; copy < call.copies; ++copy) {
    call.device.move({call.x(1) + copy, 0, {repeated + copy * size()}, 1, 1, size()});
  }
  return reinterpret_cast<const uint32_t*>(repeated);
}

Softmax SoftmaxOp::primitive(Call& call) const {
  const size_t rows = x_dim(0).rows();
  return {which_, call.x(0), rows, x_size(0) / rows * call.copies,
          arity() == 2 ? labels(call) : nullptr};
}

void SoftmaxOp::forward(Call& call) const { call.device.softmax(primitive(call), call.out); }

void SoftmaxOp::backward(Call& call) const {
  call.device.softmax_gradient(primitive(call), call.dy(), call.dx(0));
}

}  // namespace dynet::detail
