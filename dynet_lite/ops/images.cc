#include "dynet_lite/ops/images.h"

#include "dynet_lite/engine/building.h"
#include "dynet_lite/nodes/windows.h"

namespace dynet {

using namespace detail;

namespace {

Extent2d extent_2d(const char* name, const char* what, const std::vector<unsigned>& extents) {
  require(extents.size() == 2, name, ": the ", what, " has ", extents.size(),
          " numbers; give {rows, columns}");
  return {extents[0], extents[1]};
}

/// The arguments are the picture, the filter and perhaps a bias.
Expression convolve(Span<Expression> xs, const std::vector<unsigned>& stride, bool is_valid) {
  const char* name = "conv2d";
  const Expression& last = xs[xs.size() - 1];
  const bool shared = !op_of(name, xs[1]).shape->varies && !op_of(name, last).shape->varies;
  return add<ConvolutionOp>(name, xs, extent_2d(name, "stride", stride), is_valid,
                            shared ? identity_of(name, xs[1]) : 0,
                            shared ? identity_of(name, last) : 0);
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
  const char* name = "maxpooling2d";
  return add<MaxPoolOp>(name, {x}, extent_2d(name, "window", window),
                        extent_2d(name, "stride", stride), is_valid);
}

}  // namespace dynet
