#include "dynet_lite/ops/linear_algebra.h"

#include "dynet_lite/nodes/host.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/pullback.h"

namespace dynet {

using namespace detail;

Expression inverse(const Expression& x) { return add<LuOp>(x, LuOp::Result::kInverse); }

Expression logdet(const Expression& x) { return add<LuOp>(x, LuOp::Result::kLogDeterminant); }

Expression trace_of_product(const Expression& x, const Expression& y) {
  return compose(x, [&] { return dot_product(x, y); });
}

Expression circ_conv(const Expression& u, const Expression& v) {
  return add<CircularOp>({u, v}, CircularOp::Product::kConvolution);
}

Expression circ_corr(const Expression& u, const Expression& v) {
  return add<CircularOp>({u, v}, CircularOp::Product::kCorrelation);
}

Expression contract3d_1d(const Expression& x, const Expression& y) {
  return compose(x, [&] {
    const Dim dim = x.dim();
    check(dim.nd <= 3 && same_axes(y.dim(), Dim({dim[2]})), "cannot contract ", dim, " with ",
          y.dim(), "; give {i,j,k} and {k}");
    check_batches(x, y);
    return regroup(regroup(x, {dim[0] * dim[1], dim[2]}) * y, {dim[0], dim[1]});
  });
}

Expression contract3d_1d(const Expression& x, const Expression& y, const Expression& bias) {
  return compose(x, [&] { return map_alike<math::Add>(contract3d_1d(x, y), bias); });
}

Expression contract3d_1d_1d(const Expression& x, const Expression& y, const Expression& z) {
  return compose(x, [&] {
    const Expression matrix = contract3d_1d(x, y);
    check(same_axes(z.dim(), Dim({x.dim()[1]})), "cannot contract axis 1 of ", x.dim(), " with ",
          z.dim(), "; give a vector of that length");
    check_batches(x, z);
    check_batches(y, z);
    return matrix * z;
  });
}

Expression contract3d_1d_1d(const Expression& x, const Expression& y, const Expression& z,
                            const Expression& bias) {
  return compose(x, [&] { return map_alike<math::Add>(contract3d_1d_1d(x, y, z), bias); });
}

void detail::pull_back(const LuOp& op, Pullback& at) {
  if (op.result() == LuOp::Result::kLogDeterminant)
    return at.give(0, cmult(transpose(inverse(at.x(0))), at.dy));
  const Expression turned = transpose(at.y);
  at.give(0, -(turned * at.dy * turned));
}

void detail::pull_back(const CircularOp& op, Pullback& at) {
  const Expression u = at.x(0);
  const Expression v = at.x(1);
  const bool convolves = op.product() == CircularOp::Product::kConvolution;
  if (at.wants(0)) at.give(0, convolves ? circ_corr(v, at.dy) : circ_corr(at.dy, v));
  if (at.wants(1)) at.give(1, convolves ? circ_corr(u, at.dy) : circ_conv(u, at.dy));
}

}  // namespace dynet
