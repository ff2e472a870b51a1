#include "dynet_lite/nodes/softmax.h"

namespace dynet::detail {

Dim SoftmaxOp::dim_forward(Span<Dim> xs) {
  if (which_ == SoftmaxKind::kLogSumExp) return without_axis(xs[0], 0);
  if (which_ != SoftmaxKind::kPickNegLog) return xs[0];
  check(xs[0].batch_size() == xs[0].rows(), "the scores ", xs[0],
        " are not a vector; reshape them");
  check(xs[0].bd == xs[1].bd, "there are ", xs[1].bd, " labels for the scores ", xs[0],
        "; give one for each example");
  check_indices(1, xs[0].rows());
  return Dim({1}, xs[0].bd);
}

Softmax SoftmaxOp::primitive(Call& call) const {
  const size_t rows = x_dim(0).rows();
  return {which_, call.x(0), rows, x_size(0) / rows * call.copies,
          arity() == 2 ? call.indices(1) : nullptr};
}

void SoftmaxOp::forward(Call& call) const { call.device.softmax(primitive(call), call.out); }

void SoftmaxOp::backward(Call& call) const {
  call.device.softmax_gradient(primitive(call), call.dy(), call.dx(0));
}

}  // namespace dynet::detail
