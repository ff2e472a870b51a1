#include "dynet_lite/ops/sequences.h"

#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/ops/composing.h"

namespace dynet {

using namespace detail;

namespace {

Dim matrix_dim(const char* name, const Expression& x) {
  const Dim& dim = dim_of(name, x);
  require(dim.truncate().nd <= 2, name, ": ", dim, " is not a matrix; reshape it");
  return dim;
}

/// Every run of `width` columns, as {rows, width, runs}.
Expression windows(const char* name, const Expression& x, unsigned width) {
  const Dim dim = matrix_dim(name, x);
  require(width >= 1 && width <= dim.cols(), name, ": a width of ", width, " does not fit ", dim,
          "; use 1 to ", dim.cols());
  const unsigned runs = dim.cols() - width + 1;
  Layout layout;
  layout.add_loop(dim.rows() * width, 1);
  layout.add_loop(runs, dim.rows());
  return add<StridedOp>(name, {x}, dim.single_batch(), layout, Dim({dim.rows(), width, runs}));
}

}  // namespace

Expression filter1d_narrow(const Expression& x, const Expression& filters) {
  const char* name = "filter1d_narrow";
  const Dim dim = dim_of(name, filters);
  require(dim.nd <= 3 && dim.rows() == dim_of(name, x).rows(), name, ": the filters ", dim,
          " do not fit ", x.dim(), "; give {rows, width, features} with as many rows");
  check_batches(name, x, filters);
  const unsigned length = dim[0] * dim[1];
  const Expression runs = windows(name, x, dim[1]);
  const Expression weights = axis_to_front(name, regroup(name, filters, {length, dim[2]}), 1);
  return product(name, weights, regroup(name, runs, {length, runs.dim()[2]}));
}

Expression kmh_ngram(const Expression& x, unsigned width) {
  return sum_over("kmh_ngram", windows("kmh_ngram", x, width), AxisSet{0b10});
}

Expression fold_rows(const Expression& x, unsigned count) {
  const char* name = "fold_rows";
  const Dim dim = matrix_dim(name, x);
  require(count >= 1 && dim.rows() % count == 0, name, ": the rows of ", dim, " make no groups of ",
          count, "; use a divisor of ", dim.rows());
  return sum_over(name, regroup(name, x, {count, dim.rows() / count, dim.cols()}), AxisSet{0b01});
}

}  // namespace dynet
