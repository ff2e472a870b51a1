#include "dynet_lite/ops/linear_algebra.h"

#include "dynet_lite/nodes/host.h"
#include "dynet_lite/ops/composing.h"

namespace dynet {

using namespace detail;

namespace {

Expression contract_last(const char* name, const Expression& x, const Expression& y) {
  const Dim dim = dim_of(name, x);
  require(dim.nd <= 3 && same_axes(dim_of(name, y), Dim({dim[2]})), name, ": cannot contract ", dim,
          " with ", y.dim(), "; give {i,j,k} and {k}");
  check_batches(name, x, y);
  const Expression matrix = regroup(name, x, {dim[0] * dim[1], dim[2]});
  return regroup(name, product(name, matrix, y), {dim[0], dim[1]});
}

}  // namespace

Expression inverse(const Expression& x) {
  return add<LuOp>("inverse", {x}, LuOp::Result::kInverse);
}

Expression logdet(const Expression& x) {
  return add<LuOp>("logdet", {x}, LuOp::Result::kLogDeterminant);
}

Expression trace_of_product(const Expression& x, const Expression& y) {
  const char* name = "trace_of_product";
  return sum_over(name, map_alike(name, "cmult", x, y), kAllButBatch);
}

Expression circ_conv(const Expression& u, const Expression& v) {
  return add<CircularOp>("circ_conv", {u, v}, CircularOp::Product::kConvolution);
}

Expression circ_corr(const Expression& u, const Expression& v) {
  return add<CircularOp>("circ_corr", {u, v}, CircularOp::Product::kCorrelation);
}

Expression contract3d_1d(const Expression& x, const Expression& y) {
  return contract_last("contract3d_1d", x, y);
}

Expression contract3d_1d(const Expression& x, const Expression& y, const Expression& bias) {
  return map_alike("contract3d_1d", "add", contract3d_1d(x, y), bias);
}

Expression contract3d_1d_1d(const Expression& x, const Expression& y, const Expression& z) {
  const char* name = "contract3d_1d_1d";
  const Expression matrix = contract_last(name, x, y);
  require(same_axes(dim_of(name, z), Dim({x.dim()[1]})), name, ": cannot contract axis 1 of ",
          x.dim(), " with ", z.dim(), "; give a vector of that length");
  check_batches(name, x, z);
  check_batches(name, y, z);
  return product(name, matrix, z);
}

Expression contract3d_1d_1d(const Expression& x, const Expression& y, const Expression& z,
                            const Expression& bias) {
  return map_alike("contract3d_1d_1d", "add", contract3d_1d_1d(x, y, z), bias);
}

}  // namespace dynet
