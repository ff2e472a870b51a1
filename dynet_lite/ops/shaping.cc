#include "dynet_lite/ops/shaping.h"

#include "dynet_lite/nodes/joins.h"
#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/nodes/selection.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/pullback.h"

namespace dynet {

using namespace detail;

namespace {

Expression join_along(const Arguments& arguments, unsigned axis) {
  require(axis < DYNET_MAX_TENSOR_DIM, "concatenate: there is no axis ", axis, "; use one below ",
          DYNET_MAX_TENSOR_DIM);
  return add<ConcatenateOp>(arguments, axis);
}

Expression select_listed(const Expression& x, const Indices& indices, unsigned axis) {
  const unsigned extent = AroundAxis(x.dim(), axis).extent;
  const Expression list = add_indices(*x.pg, indices, extent, IndexShape::kList);
  return add<SelectOp>({x, list}, axis, SelectOp::Indices::kList);
}

}  // namespace

Expression reshape(const Expression& x, const Dim& d) { return add<ReshapeOp>(x, d); }

Expression transpose(const Expression& x) { return add<TransposeOp>(x, Dim({1, 0})); }

Expression transpose(const Expression& x, const std::vector<unsigned>& order) {
  require(order.size() <= DYNET_MAX_TENSOR_DIM, "transpose: the order lists ", order.size(),
          " axes; list each axis once");
  Dim axes;
  for (const unsigned axis : order) axes.add_dim(axis);
  return add<TransposeOp>(x, axes);
}

Expression concatenate(const std::initializer_list<Expression>& xs, unsigned axis) {
  return join_along(xs, axis);
}

Expression concatenate(const std::vector<Expression>& xs, unsigned axis) {
  return join_along(xs, axis);
}

Expression concatenate_cols(const std::initializer_list<Expression>& xs) {
  return add<ConcatenateOp>(xs, 1U);
}

Expression concatenate_cols(const std::vector<Expression>& xs) {
  return add<ConcatenateOp>(xs, 1U);
}

Expression concatenate_to_batch(const std::initializer_list<Expression>& xs) {
  return add<ConcatenateOp>(xs, kBatchAxis);
}

Expression concatenate_to_batch(const std::vector<Expression>& xs) {
  return add<ConcatenateOp>(xs, kBatchAxis);
}

Expression pick(const Expression& x, const Indices& indices, unsigned axis) {
  return compose(x, [&] {
    const Dim& dim = op_of(x).dim();
    check_axis(dim, axis);
    return add<SelectOp>({x, add_indices(*x.pg, indices, dim[axis])}, axis,
                         SelectOp::Indices::kOne);
  });
}

Expression pick_range(const Expression& x, unsigned begin, unsigned end, unsigned axis) {
  return add<SliceOp>(x, axis, begin, end);
}

Expression strided_select(const Expression& x, const std::vector<int>& steps,
                          const std::vector<int>& begins, const std::vector<int>& ends) {
  using Range = StridedSliceOp::Range;
  const Dim& dim = op_of(x).dim();
  StridedSliceOp::Ranges ranges;
  const auto set = [&](unsigned Range::*field, const char* what, const std::vector<int>& list,
                       int least) {
    check(list.size() <= dim.nd + 1, "there are ", list.size(), ' ', what, "s for ", dim,
          "; give at most one for each axis and one for the minibatch");
    for (size_t i = 0; i < list.size(); ++i) {
      check(list[i] >= least, "the ", what, " is ", list[i], "; give ", least, " or more");
      ranges[i < dim.nd ? i : kBatchAxis].*field = list[i];
    }
  };
  return compose(x, [&] {
    set(&Range::step, "step", steps, 1);
    set(&Range::begin, "start", begins, 0);
    set(&Range::end, "end", ends, 1);
    return add<StridedSliceOp>(x, ranges);
  });
}

Expression select_rows(const Expression& x, const Indices& rows) {
  return compose(x, [&] { return select_listed(x, rows, 0); });
}

Expression select_cols(const Expression& x, const Indices& columns) {
  return compose(x, [&] { return select_listed(x, columns, 1); });
}

Expression pick_batch_elems(const Expression& x, const Indices& examples) {
  return compose(x, [&] { return select_listed(x, examples, kBatchAxis); });
}

Expression pick_batch_elem(const Expression& x, const Indices& example) {
  return compose(x, [&] { return select_listed(x, example, kBatchAxis); });
}

void detail::pull_back(const ReshapeOp& /*op*/, Pullback& at) { at.give(0, at.dy); }

void detail::pull_back(const RepeatBatchOp& /*op*/, Pullback& at) {
  if (at.wants(0)) at.give(0, at.dy);
}

void detail::pull_back(const JoinOp& op, Pullback& at) {
  StridedSliceOp::Ranges ranges;
  for (size_t i = 0; i < op.arity(); ++i) {
    if (op.axis != JoinOp::kNoAxis) {
      StridedSliceOp::Range& range = ranges[op.axis];
      range = {range.end, range.end + AroundAxis(op.x_dim(i), op.axis).extent};
    }
    if (!at.wants(i)) continue;
    at.give(i, op.axis == JoinOp::kNoAxis ? at.dy : add<StridedSliceOp>(at.dy, ranges));
  }
}

void detail::pull_back(const SelectOp& op, Pullback& at) {
  at.give(0, unselect(at.dy, at.x(1), op.x_dim(0), op.axis(), op.indices()));
}

void detail::pull_back(const UnselectOp& op, Pullback& at) {
  at.give(2, add<SelectOp>({at.dy, at.x(1)}, op.axis(), op.indices()));
}

}  // namespace dynet
