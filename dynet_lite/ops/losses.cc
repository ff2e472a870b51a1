#include "dynet_lite/ops/losses.h"

#include "dynet_lite/nodes/selection.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/indices.h"

namespace dynet {

using namespace detail;

namespace {

Expression sum_violations(const Expression& x, const Expression& labels, unsigned axis,
                          SelectOp::Indices kind, float margin) {
  const Expression correct = add<SelectOp>({x, labels}, axis, kind);
  const Expression violations = rectify(x - correct + margin);
  const Expression others = 1.F - add<OneHotOp>({x, labels}, axis);
  return sum_over(map<math::Masked>({violations, others}, 0.F), AxisSet{1} << axis);
}

}  // namespace

Expression hinge(const Expression& x, const Indices& labels, float margin) {
  return compose(x, [&] {
    const Expression indices = add_indices(*x.pg, labels, vector_length(x));
    return sum_violations(x, indices, 0, SelectOp::Indices::kOne, margin);
  });
}

Expression hinge_dim(const Expression& x, const Indices& labels, unsigned axis, float margin) {
  return compose(x, [&] {
    const Dim dim = x.dim();
    check(axis < 2 && dim.nd <= 2, "cannot work along axis ", axis, " of ", dim,
          "; give a matrix, and axis 0 or 1");
    const unsigned length = dim[1 - axis];
    const Expression lists = add_indices(*x.pg, labels, dim[axis], IndexShape::kList, length);
    const Dim given = lists.dim();
    check(given.batch_size() == length, "a list has ", given.batch_size(), " indices; give it ",
          length);
    check(given.bd == 1 || dim.bd == 1 || given.bd == dim.bd, "there are ", given.bd,
          " lists of labels for ", dim, "; give one, or one for each example");
    const Expression shaped = regroup(lists, with_extent(dim.single_batch(), axis, 1));
    return sum_violations(with_batch(x, shaped), with_batch(shaped, x), axis,
                          SelectOp::Indices::kPerElement, margin);
  });
}

Expression huber_distance(const Expression& x, const Expression& y, float cutoff) {
  return compose(x, [&] {
    check(cutoff >= 0, "the cutoff is ", cutoff, "; give 0 or more");
    return sum_elems(map<math::Huber>(map_alike<math::Subtract>(x, y), cutoff));
  });
}

Expression binary_log_loss(const Expression& x, const Expression& y) {
  return compose(x, [&] { return sum_elems(map_alike<math::BinaryLogLoss>(x, y)); });
}

Expression pairwise_rank_loss(const Expression& x, const Expression& y, real margin) {
  return compose(x, [&] { return rectify(margin - map_alike<math::Subtract>(x, y)); });
}

Expression poisson_loss(const Expression& x, const Indices& count) {
  return compose(x, [&] {
    check(x.dim().batch_size() == 1, x.dim(), " is not a scalar; pick one element");
    const Expression counts = to_float(index_input(*x.pg, count), x.device());
    return map_alike<math::PoissonLoss>(regroup(x, {1}), counts);
  });
}

}  // namespace dynet
