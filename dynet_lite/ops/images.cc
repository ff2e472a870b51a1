#include "dynet_lite/ops/images.h"

#include "dynet_lite/graph/building.h"
#include "dynet_lite/nodes/windows.h"

namespace dynet {

using namespace detail;

namespace {

Extent2d extent_2d(const char* what, const std::vector<unsigned>& extents) {
  check(extents.size() == 2, "the ", what, " has ", extents.size(),
        " numbers; give {rows, columns}");
  return {extents[0], extents[1]};
}

/// The arguments are the image, the filter and perhaps a bias.
Expression convolve(const Arguments& arguments, const std::vector<unsigned>& stride,
                    bool is_valid) {
  return compose(arguments, [&] {
    const Expression& filter = arguments.xs[1];
    const Expression& last = arguments.xs[arguments.xs.size() - 1];
    const bool shared = !op_of(filter).shape->varies && !op_of(last).shape->varies;
    return add<ConvolutionOp>(arguments, extent_2d("stride", stride), is_valid,
                              shared ? identity_of(filter) : 0, shared ? identity_of(last) : 0);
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
    return add<MaxPoolOp>(x, extent_2d("window", window), extent_2d("stride", stride), is_valid);
  });
}

}  // namespace dynet
