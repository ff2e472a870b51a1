#include "dynet_lite/ops/images.h"

#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/pullback.h"

namespace dynet {

using namespace detail;

namespace {

Extent2d extent_2d(const char* what, const std::vector<unsigned>& extents) {
  check(extents.size() == 2, "the ", what, " has ", extents.size(),
        " numbers; give {rows, columns}");
  return {extents[0], extents[1]};
}

Sliding sliding_by(const std::vector<unsigned>& stride, bool is_valid) {
  const unsigned padding = is_valid ? 0 : Sliding::kEven;
  return {extent_2d("stride", stride), {padding, padding}};
}

/// The arguments are the image, the filter and perhaps a bias.
Expression convolve(const Arguments& arguments, const std::vector<unsigned>& stride,
                    bool is_valid) {
  return compose(arguments, [&] {
    return add_convolution(ConvolutionOp::kOutput, arguments.xs, sliding_by(stride, is_valid));
  });
}

}  // namespace

Expression conv2d(const Expression& x, const Expression& filter,
                  const std::vector<unsigned>& stride, bool is_valid) {
  return convolve({x, filter}, stride, is_valid);
}

Expression conv2d(const Expression& x, const Expression& filter, const Expression& bias,
                  const std::vector<unsigned>& stride, bool is_valid) {
  return convolve({x, filter, bias}, stride, is_valid);
}

Expression maxpooling2d(const Expression& x, const std::vector<unsigned>& window,
                        const std::vector<unsigned>& stride, bool is_valid) {
  return compose(x, [&] {
    return add<MaxPoolOp>(x, extent_2d("window", window), sliding_by(stride, is_valid));
  });
}

void detail::pull_back(const MaxPoolOp& op, Pullback& at) {
  const Dim& image = op.x_dim(0);
  const Dim planes({image.rows() * image.cols(), image[2]}, image.bd);
  const Dim pooled = with_extent(planes, 0, op.dim().rows() * op.dim().cols());
  const Expression winners = with_dim(add<PoolWinnersOp>(at.x(0), op.extent, op.sliding), pooled);
  at.give(0, unselect(with_dim(at.dy, pooled), winners, planes, 0, SelectOp::Indices::kPerElement));
}

}  // namespace dynet
