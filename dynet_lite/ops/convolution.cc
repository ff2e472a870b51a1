#include "dynet_lite/ops/convolution.h"

#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/nodes/windows.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/pullback.h"

namespace dynet {

using namespace detail;

namespace {

using Role = ConvolutionOp::Role;

Extent2d extent_of(Size2d size) { return {size.rows, size.columns}; }

Sliding sliding_of(const ConvolutionOptions& options) {
  const Extent2d padding = extent_of(options.padding);
  check(std::max(padding.rows, padding.columns) <= kMaxTensorSize,
        "the padding is too large; use less");
  return {extent_of(options.stride), padding, extent_of(options.dilation)};
}

/// Joins convolve(the channels of x, the last axis of the filter) over the groups.
template <class Convolve>
Expression by_groups(const Expression& x, const Expression& filter, unsigned groups,
                     const Convolve& convolve) {
  if (groups == 1) return convolve(x, filter);
  const unsigned channels = x.dim()[2];
  const unsigned features = op_of(filter).dim()[3];
  check(groups > 0 && channels % groups == 0 && features % groups == 0, "the image ", x.dim(),
        " and the filter ", filter.dim(), " do not split into ", groups,
        " groups; use a divisor of ", channels, " and of ", features);
  const Expression image = regroup(x, x.dim().single_batch());
  std::vector<Expression> parts;
  for (unsigned group = 0; group < groups; ++group) {
    const auto part = [&](const Expression& whole, unsigned count, unsigned axis) {
      return pick_range(whole, count / groups * group, count / groups * (group + 1), axis);
    };
    const Expression own = part(image, channels, 2);
    parts.push_back(convolve(own, part(filter, features, 3)));
  }
  return concatenate(parts, 2);
}

unsigned transposed_extent(WindowAxis axis, unsigned extra) {
  check(extra == 0 || extra < axis.stride, "the output padding is ", extra,
        "; give less than the stride");
  const size_t padded = size_t{axis.output - 1} * axis.stride + span_of(axis) + extra;
  check(padded > 2 * size_t{axis.padding} && padded <= kMaxTensorSize, "the result would be ",
        padded, " long before a padding of ", axis.padding, " is cut off; change the options");
  return padded - 2 * axis.padding;
}

/// Has convolve(image, filter, options) treat a sequence as an image of one column.
template <class Convolve>
Expression along_sequence(const Expression& x, const Expression& filter, ConvolutionOptions options,
                          const Convolve& convolve) {
  const Dim taps = op_of(filter).dim();
  check(x.dim().truncate().nd <= 2, x.dim(),
        " is not a sequence; reshape it to {channels,positions}");
  check(taps.truncate().nd <= 3, "the filter ", taps, " has too many axes; give it three");
  options.stride.columns = options.dilation.columns = 1;
  options.padding.columns = options.output_padding.columns = 0;
  const Expression image = transpose(x, {1, 2, 0});
  const Expression y = convolve(image, regroup(filter, {taps[0], 1, taps[1], taps[2]}), options);
  return transpose(regroup(y, {y.dim().rows(), y.dim()[2]}));
}

/// The bias may be null.
Expression convolve_image(const Expression& x, const Expression& filter, const Expression* bias,
                          const ConvolutionOptions& options) {
  return compose(Arguments(x, "conv2d"), [&] {
    const Sliding sliding = sliding_of(options);
    check(options.output_padding.rows == 0 && options.output_padding.columns == 0,
          "only a transposed convolution has an output padding; leave it out");
    if (bias != nullptr && options.groups == 1)
      return add_convolution(Role::kOutput, {x, filter, *bias}, sliding);
    const Expression y =
        by_groups(x, filter, options.groups, [&](const Expression& image, const Expression& own) {
          return add_convolution(Role::kOutput, {image, own}, sliding);
        });
    return bias != nullptr ? y + along_axis(*bias, y, 2) : y;
  });
}

}  // namespace

Expression detail::add_convolution(Role result, Span<Expression> xs, const Sliding& sliding,
                                   Extent2d size) {
  const Expression& last = xs[xs.size() - 1];
  const bool shared =
      result != Role::kFilter && !op_of(xs[1]).shape->varies && !op_of(last).shape->varies;
  return add<ConvolutionOp>(xs, result, sliding, size, shared ? identity_of(xs[1]) : 0,
                            shared ? identity_of(last) : 0);
}

void detail::pull_back(const ConvolutionOp& op, Pullback& at) {
  const std::array<Role, 2> roles = ConvolutionOp::arguments_for(op.result);
  Expression known[Role::kRoles];
  for (size_t i = 0; i < 2; ++i) known[roles[i]] = at.x(i);
  known[op.result] = at.dy;
  for (size_t i = 0; i < 2; ++i) {
    if (!at.wants(i)) continue;
    const auto [first, second] = ConvolutionOp::arguments_for(roles[i]);
    const Extent2d size{op.x_dim(i).rows(), op.x_dim(i).cols()};
    at.give(i, add_convolution(roles[i], {known[first], known[second]}, op.sliding, size));
  }
  if (op.arity() == 3 && at.wants(2)) at.give(2, sum_dim(at.dy, {0, 1}, true));
}

Expression nn::conv2d(const Expression& x, const Expression& filter,
                      const ConvolutionOptions& options) {
  return convolve_image(x, filter, nullptr, options);
}

Expression nn::conv2d(const Expression& x, const Expression& filter, const Expression& bias,
                      const ConvolutionOptions& options) {
  return convolve_image(x, filter, &bias, options);
}

Expression nn::conv_transpose2d(const Expression& x, const Expression& filter,
                                const ConvolutionOptions& options) {
  return compose(x, [&] {
    const Sliding sliding = sliding_of(options);
    const auto& [stride, padding, dilation] = sliding;
    const Dim taps = op_of(filter).dim();
    const WindowAxis rows{0, taps.rows(), stride.rows, padding.rows, x.dim().rows(), dilation.rows};
    const WindowAxis columns{
        0, taps.cols(), stride.columns, padding.columns, x.dim().cols(), dilation.columns};
    const Extent2d size{transposed_extent(rows, options.output_padding.rows),
                        transposed_extent(columns, options.output_padding.columns)};
    return by_groups(x, filter, options.groups, [&](const Expression& own, const Expression& part) {
      return add_convolution(Role::kImage, {own, part}, sliding, size);
    });
  });
}

Expression nn::conv1d(const Expression& x, const Expression& filter,
                      const ConvolutionOptions& options) {
  return compose(x, [&] {
    return along_sequence(x, filter, options,
                          [](const auto&... each) { return nn::conv2d(each...); });
  });
}

Expression nn::conv_transpose1d(const Expression& x, const Expression& filter,
                                const ConvolutionOptions& options) {
  return compose(x, [&] { return along_sequence(x, filter, options, conv_transpose2d); });
}

Expression avg_pool2d(const Expression& x, Size2d window, Size2d stride, Size2d padding) {
  return compose(x, [&] {
    const Expression padded =
        pad(x, {{padding.rows, padding.rows}, {padding.columns, padding.columns}});
    const Dim from = padded.dim().single_batch();
    const Window w = window_over(from, extent_of(window), {extent_of(stride), {0, 0}});
    Layout layout;
    layout.add_loop(window.rows, 1);
    layout.add_loop(window.columns, from.rows());
    layout.add_loop(w.rows.output, stride.rows);
    layout.add_loop(w.columns.output, stride.columns * from.rows());
    layout.add_loop(w.channels, from.rows() * from.cols());
    const Dim patches({window.rows * window.columns, w.rows.output, w.columns.output, w.channels});
    return mean_over(add<StridedOp>(padded, from, layout, patches, StridedOp::Way::kRead), 1);
  });
}

Expression pad(const Expression& x, const std::vector<std::pair<unsigned, unsigned>>& widths,
               float value) {
  return compose(x, [&] {
    Expression padded = x;
    for (unsigned axis = 0; axis < widths.size(); ++axis) {
      check(axis < DYNET_MAX_TENSOR_DIM, "there are ", widths.size(),
            " pairs of widths; give at most ", DYNET_MAX_TENSOR_DIM);
      const auto border = [&](unsigned width) {
        return constant(*x.pg, with_extent(padded.dim().single_batch(), axis, width), value,
                        x.device());
      };
      const auto [before, after] = widths[axis];
      std::vector<Expression> parts;
      if (before > 0) parts.push_back(border(before));
      parts.push_back(padded);
      if (after > 0) parts.push_back(border(after));
      if (parts.size() > 1) padded = concatenate(parts, axis);
    }
    return padded;
  });
}

}  // namespace dynet
