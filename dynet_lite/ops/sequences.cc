#include "dynet_lite/ops/sequences.h"

#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/ops/composing.h"

namespace dynet {

using namespace detail;

namespace {

Dim matrix_dim(const Expression& x) {
  check(x.dim().truncate().nd <= 2, x.dim(), " is not a matrix; reshape it");
  return x.dim();
}

/// Every run of `width` columns, as {rows, width, runs}.
Expression windows(const Expression& x, unsigned width) {
  const Dim dim = matrix_dim(x);
  check(width >= 1 && width <= dim.cols(), "a width of ", width, " does not fit ", dim,
        "; use 1 to ", dim.cols());
  const unsigned runs = dim.cols() - width + 1;
  Layout layout;
  layout.add_loop(dim.rows() * width, 1);
  layout.add_loop(runs, dim.rows());
  return add<StridedOp>(x, dim.single_batch(), layout, Dim({dim.rows(), width, runs}),
                        StridedOp::Way::kRead);
}

}  // namespace

Expression filter1d_narrow(const Expression& x, const Expression& filters) {
  return compose(x, [&] {
    const Dim dim = filters.dim();
    check(dim.nd <= 3 && dim.rows() == x.dim().rows(), "the filters ", dim, " do not fit ", x.dim(),
          "; give {rows, width, features} with as many rows");
    check_batches(x, filters);
    const unsigned length = dim[0] * dim[1];
    const Expression runs = windows(x, dim[1]);
    const Expression weights = transpose(regroup(filters, {length, dim[2]}));
    return weights * regroup(runs, {length, runs.dim()[2]});
  });
}

Expression kmh_ngram(const Expression& x, unsigned width) {
  return compose(x, [&] { return sum_cols(windows(x, width)); });
}

Expression fold_rows(const Expression& x, unsigned count) {
  return compose(x, [&] {
    const Dim dim = matrix_dim(x);
    check(count >= 1 && dim.rows() % count == 0, "the rows of ", dim, " make no groups of ", count,
          "; use a divisor of ", dim.rows());
    return sum_rows(regroup(x, {count, dim.rows() / count, dim.cols()}));
  });
}

}  // namespace dynet
