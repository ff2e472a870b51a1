#include "dynet_lite/ops/shaping.h"

#include "dynet_lite/nodes/joins.h"
#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/nodes/selection.h"
#include "dynet_lite/ops/composing.h"

namespace dynet {

using namespace detail;

namespace {

Expression join_along(Span<Expression> xs, unsigned axis) {
  require(axis < DYNET_MAX_TENSOR_DIM, "concatenate: there is no axis ", axis, "; use one below ",
          DYNET_MAX_TENSOR_DIM);
  return add<ConcatenateOp>("concatenate", xs, axis);
}

template <class Index>
Expression pick_one(const Expression& x, const Index& index, unsigned axis) {
  const Dim& dim = dim_of("pick", x);
  check_axis("pick", dim, axis);
  return all_or_nothing("pick", x, [&] {
    return add<SelectOp>("pick", {x, add_indices("pick", *x.pg, index, dim[axis])}, axis,
                         SelectOp::Indices::kOne);
  });
}

/// `index_shape` is for a vector of indices.
template <class Indices, class... Shape>
Expression pick_listed(const char* name, const Expression& x, unsigned axis, const Indices& indices,
                       Shape... index_shape) {
  const unsigned extent = AroundAxis(dim_of(name, x), axis).extent;
  return all_or_nothing(name, x, [&] {
    const Expression list = add_indices(name, *x.pg, indices, extent, index_shape...);
    return add<SelectOp>(name, {x, list}, axis, SelectOp::Indices::kList);
  });
}

}  // namespace

Expression reshape(const Expression& x, const Dim& d) { return add<ReshapeOp>("reshape", {x}, d); }

Expression transpose(const Expression& x) {
  return add<TransposeOp>("transpose", {x}, Dim({1, 0}));
}

Expression transpose(const Expression& x, const std::vector<unsigned>& order) {
  require(order.size() <= DYNET_MAX_TENSOR_DIM, "transpose: the order lists ", order.size(),
          " axes; list each axis once");
  Dim axes;
  for (const unsigned axis : order) axes.add_dim(axis);
  return add<TransposeOp>("transpose", {x}, axes);
}

Expression concatenate(const std::initializer_list<Expression>& xs, unsigned axis) {
  return join_along(xs, axis);
}
Expression concatenate(const std::vector<Expression>& xs, unsigned axis) {
  return join_along(xs, axis);
}
Expression concatenate_cols(const std::initializer_list<Expression>& xs) {
  return add<ConcatenateOp>("concatenate_cols", xs, 1U);
}
Expression concatenate_cols(const std::vector<Expression>& xs) {
  return add<ConcatenateOp>("concatenate_cols", xs, 1U);
}
Expression concatenate_to_batch(const std::initializer_list<Expression>& xs) {
  return add<ConcatenateOp>("concatenate_to_batch", xs, kBatchAxis);
}
Expression concatenate_to_batch(const std::vector<Expression>& xs) {
  return add<ConcatenateOp>("concatenate_to_batch", xs, kBatchAxis);
}

Expression pick(const Expression& x, unsigned index, unsigned axis) {
  return pick_one(x, index, axis);
}
Expression pick(const Expression& x, Pointer<const unsigned> index, unsigned axis) {
  return pick_one(x, index, axis);
}
Expression pick(const Expression& x, const std::vector<unsigned>& indices, unsigned axis) {
  return pick_one(x, indices, axis);
}
Expression pick(const Expression& x, Pointer<const std::vector<unsigned>> indices, unsigned axis) {
  return pick_one(x, indices, axis);
}

Expression pick_range(const Expression& x, unsigned begin, unsigned end, unsigned axis) {
  return add<SliceOp>("pick_range", {&x, 1}, axis, begin, end);
}

Expression strided_select(const Expression& x, const std::vector<int>& steps,
                          const std::vector<int>& begins, const std::vector<int>& ends) {
  using Range = StridedSliceOp::Range;
  const char* name = "strided_select";
  const Dim& dim = dim_of(name, x);
  StridedSliceOp::Ranges ranges;
  const auto set = [&](unsigned Range::*field, const char* what, const std::vector<int>& list,
                       int least) {
    require(list.size() <= dim.nd + 1, name, ": there are ", list.size(), ' ', what, "s for ", dim,
            "; give at most one for each axis and one for the minibatch");
    for (size_t i = 0; i < list.size(); ++i) {
      require(list[i] >= least, name, ": the ", what, " is ", list[i], "; give ", least,
              " or more");
      ranges[i < dim.nd ? i : kBatchAxis].*field = list[i];
    }
  };
  set(&Range::step, "step", steps, 1);
  set(&Range::begin, "start", begins, 0);
  set(&Range::end, "end", ends, 1);
  return add<StridedSliceOp>(name, {x}, ranges);
}

Expression select_rows(const Expression& x, const std::vector<unsigned>& rows) {
  return pick_listed("select_rows", x, 0, rows, IndexShape::kList);
}
Expression select_rows(const Expression& x, Pointer<const std::vector<unsigned>> rows) {
  return pick_listed("select_rows", x, 0, rows, IndexShape::kList);
}
Expression select_cols(const Expression& x, const std::vector<unsigned>& columns) {
  return pick_listed("select_cols", x, 1, columns, IndexShape::kList);
}
Expression select_cols(const Expression& x, Pointer<const std::vector<unsigned>> columns) {
  return pick_listed("select_cols", x, 1, columns, IndexShape::kList);
}
Expression pick_batch_elems(const Expression& x, const std::vector<unsigned>& examples) {
  return pick_listed("pick_batch_elems", x, kBatchAxis, examples, IndexShape::kList);
}
Expression pick_batch_elems(const Expression& x, Pointer<const std::vector<unsigned>> examples) {
  return pick_listed("pick_batch_elems", x, kBatchAxis, examples, IndexShape::kList);
}
Expression pick_batch_elem(const Expression& x, unsigned example) {
  return pick_listed("pick_batch_elem", x, kBatchAxis, example);
}
Expression pick_batch_elem(const Expression& x, Pointer<const unsigned> example) {
  return pick_listed("pick_batch_elem", x, kBatchAxis, example);
}

}  // namespace dynet
