#include "dynet_lite/nodes/rearrange.h"

namespace dynet::detail {

Dim ReshapeOp::dim_forward(Span<Dim> xs) {
  index_limit = arguments[0]->index_limit;
  const size_t size = checked_size(name, dim_);
  if (size == xs[0].size()) return dim_;
  check(dim_.bd == 1 && size == xs[0].batch_size(), xs[0], " has ", xs[0].size(), " elements but ",
        dim_, " has ", size, "; keep the size of the whole, or of one example");
  return with_extent(dim_, kBatchAxis, xs[0].bd);
}

void ReshapeOp::backward(Call& call) const {
  const size_t count = call.copies * size();
  call.device.move({call.dy(), count, call.dx(0), count, count, 1});
}

Dim RepeatBatchOp::dim_forward(Span<Dim> xs) {
  index_limit = arguments[0]->index_limit;
  const Dim result = with_extent(xs[0], kBatchAxis, batch_);
  common_batch({xs[0], result});
  return xs[0].bd > 1 ? xs[0] : result;
}

void RepeatBatchOp::forward(Call& call) const {
  const float* x = call.x(0);
  const size_t length = x_size(0);
  for (size_t copy = 0; copy < call.copies; ++copy) {
    call.device.move(
        {x + copy * length, 0, {call.out + copy * size()}, length, length, size() / length});
  }
}

void RepeatBatchOp::backward(Call& call) const {
  const Output dx = call.dx(0);
  const size_t length = x_size(0);
  for (size_t copy = 0; copy < call.copies; ++copy) {
    const Output part{dx.v + copy * length, dx.accumulate};
    call.device.move({call.dy() + copy * size(), length, part, 0, length, size() / length});
  }
}

Dim SliceOp::dim_forward(Span<Dim> xs) {
  check_axis(name, xs[0], axis_);
  const AroundAxis x(xs[0], axis_);
  check(begin_ < end_ && end_ <= x.extent, "the range ", begin_, " to ", end_,
        " is empty or out of range for size ", x.extent, " along axis ", axis_, " of ", xs[0]);
  layout_.offset = begin_ * x.inner;
  layout_.add_loop((end_ - begin_) * x.inner, 1);
  layout_.add_loop(x.outer, x.extent * x.inner);
  loop(layout_.size());
  read(0, layout_);
  return axis_ < xs[0].nd ? with_extent(xs[0], axis_, end_ - begin_) : xs[0];
}

Dim TransposeOp::dim_forward(Span<Dim> xs) {
  const Dim& x = xs[0];
  check(x.truncate().nd <= order_.nd, "the order ", order_, " leaves out axes of ", x,
        "; list every axis");
  Dim result = order_;
  uint32_t listed = 0;
  for (unsigned i = 0; i < order_.nd; ++i) {
    const unsigned axis = order_.d[i];
    check(axis < order_.nd && (listed >> axis & 1) == 0, "the order ", order_,
          " is no permutation; list each axis once");
    listed |= 1U << axis;
    result.d[i] = x[axis];
    layout_.add_loop(x[axis], AroundAxis(x, axis).inner);
  }
  layout_.add_loop(x.bd, x.batch_size());
  result.bd = x.bd;
  loop(x.size());
  read(0, layout_);
  return result;
}

Dim StridedOp::dim_forward(Span<Dim> xs) {
  check(xs[0] == from_, "it was built for the shape ", from_, ", which is now ", xs[0],
        "; build the graph again");
  loop(checked_size(name, to_));
  read(0, layout_);
  return to_;
}

}  // namespace dynet::detail
