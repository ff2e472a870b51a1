#include "dynet_lite/nodes/reductions.h"

namespace dynet::detail {

Dim SumOp::dim_forward(Span<Dim> xs) {
  const Dim kept = collapsed(xs[0], axes_);
  Dim dropped = xs[0];
  for (unsigned axis = kBatchAxis + 1; axis-- > 0;) {
    if ((axes_ >> axis & 1) != 0) dropped = without_axis(dropped, axis);
  }
  loop(xs[0].size());
  const uint8_t x = read(0);
  const unsigned terms = xs[0].size() / kept.size();
  if (result_ == Result::kMean) apply(find_functor("divide_by"), x, x, static_cast<float>(terms));
  layout_ = Layout::broadcast(kept, xs[0]);
  sum_into(layout_, kept.size());
  return summed_ == Axes::kKept ? kept : dropped;
}

Dim CumulativeSumOp::dim_forward(Span<Dim> xs) {
  check_axis(name, xs[0], axis_);
  return xs[0];
}

void CumulativeSumOp::accumulate(Call& call, const float* terms, float* sums, bool reversed) const {
  const AroundAxis x(dim(), axis_);
  const size_t stride = size_t{x.inner} * x.extent;
  call.device.copy(sums, terms, call.copies * size() * sizeof(float));
  const auto at = [&](size_t step) {
    return sums + (reversed ? x.extent - 1 - step : step) * x.inner;
  };
  for (size_t step = 1; step < x.extent; ++step)
    call.device.move(
        {at(step - 1), stride, {at(step), true}, stride, x.inner, x.outer * call.copies});
}

void CumulativeSumOp::forward(Call& call) const { accumulate(call, call.x(0), call.out, false); }

void CumulativeSumOp::backward(Call& call) const {
  const size_t count = call.copies * size();
  float* sums = call.scratch.floats(count);
  accumulate(call, call.dy(), sums, true);
  call.device.move({sums, count, call.dx(0), count, count, 1});
}

Dim RankOp::dim_forward(Span<Dim> xs) {
  check_axis(name, xs[0], axis_);
  index_limit = xs[0][axis_];
  check(k_ >= 1 && k_ <= index_limit, "cannot take ", k_, " along axis ", axis_, " of ", xs[0],
        "; take 1 to ", index_limit);
  return axis_ < xs[0].nd ? with_extent(xs[0], axis_, k_) : xs[0];
}

void RankOp::forward(Call& call) const {
  const AroundAxis x(x_dim(0), axis_);
  const Ranking ranking{x.inner,
                        x.extent,
                        k_,
                        x.outer * call.copies,
                        order_ == Order::kSmallestFirst,
                        order_ == Order::kLargestByPosition};
  call.device.rank(ranking, call.x(0), reinterpret_cast<uint32_t*>(call.out));
}

}  // namespace dynet::detail
