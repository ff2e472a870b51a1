#include "dynet_lite/nodes/rearrange.h"

namespace dynet::detail {
namespace {

void check_unchanged(const Dim& built_for, const Dim& now) {
  check(now.single_batch() == built_for, "it was built for the shape ", built_for,
        ", which is now ", now, "; build the graph again");
}

}  // namespace

Dim ReshapeOp::dim_forward(Span<Dim> xs) {
  keep_type();
  const size_t size = checked_size(dim_);
  if (size == xs[0].size()) return dim_;
  check(dim_.bd == 1 && size == xs[0].batch_size(), xs[0], " has ", xs[0].size(), " elements but ",
        dim_, " has ", size, "; keep the size of the whole, or of one example");
  return with_extent(dim_, kBatchAxis, xs[0].bd);
}

void ReshapeOp::backward(Call& call) const {
  const size_t count = call.copies * size();
  call.device.move({call.dy(), count, call.dx(0), count, count, 1});
}

Dim RegroupOp::dim_forward(Span<Dim> xs) {
  check_unchanged(from_, xs[0]);
  return ReshapeOp::dim_forward(xs);
}

Dim RepeatBatchOp::dim_forward(Span<Dim> xs) {
  keep_type();
  return with_extent(xs[0], kBatchAxis, common_batch(xs));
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
  if (!call.wants(0)) return;
  const Output dx = call.dx(0);
  const size_t length = x_size(0);
  for (size_t copy = 0; copy < call.copies; ++copy) {
    const Output part{dx.v + copy * length, dx.accumulate};
    call.device.move({call.dy() + copy * size(), length, part, 0, length, size() / length});
  }
}

Dim SliceOp::dim_forward(Span<Dim> xs) {
  check_axis(xs[0], axis);
  const AroundAxis x(xs[0], axis);
  check(begin < end && end <= x.extent, "the range ", begin, " to ", end,
        " is empty or out of range for size ", x.extent, " along axis ", axis, " of ", xs[0]);
  layout_.offset = begin * x.inner;
  layout_.add_loop((end - begin) * x.inner, 1);
  layout_.add_loop(x.outer, x.extent * x.inner);
  loop(layout_.size());
  read(0, layout_);
  return axis < xs[0].nd ? with_extent(xs[0], axis, end - begin) : xs[0];
}

Dim PartOp::dim_forward(Span<Dim> xs) {
  const unsigned rows = xs[0].rows();
  check(rows % count_ == 0, xs[0], " does not split into ", count_,
        " parts; give it a multiple of ", count_, " rows");
  begin = which_ * (rows / count_);
  end = begin + rows / count_;
  return SliceOp::dim_forward(xs);
}

Dim StridedSliceOp::dim_forward(Span<Dim> xs) {
  Dim result = xs[0];
  for (unsigned axis = 0; axis <= kBatchAxis; ++axis) {
    const AroundAxis x(xs[0], axis);
    const Range& range = ranges_[axis];
    const unsigned end = range.end != 0 ? range.end : x.extent;
    check(range.begin < end && end <= x.extent, "the range ", range.begin, " to ", end,
          " is empty or out of range for size ", x.extent, " in ", xs[0]);
    const unsigned steps = (end - range.begin - 1) / range.step + 1;
    layout_.offset += range.begin * x.inner;
    layout_.add_loop(steps, range.step * x.inner);
    if (steps != x.extent) result = with_extent(result, axis, steps);
  }
  loop(result.size());
  read(0, layout_);
  return result;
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
  check_unchanged(from_, xs[0]);
  to_.bd = xs[0].bd;
  loop(checked_size(to_));
  layout_.add_loop(to_.bd, from_.size());
  read(0, layout_);
  return to_;
}

}  // namespace dynet::detail
