#pragma once

// Ops that slide a window over images of {rows, columns, channels}.

#include <algorithm>

#include "dynet_lite/devices/layout.h"
#include "dynet_lite/devices/program.h"
#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

struct Extent2d {
  unsigned rows, columns;
};

inline WindowAxis slide(uint32_t input, uint32_t window, uint32_t stride, bool valid) {
  if (valid) return {input, window, stride, 0, (input - window) / stride + 1};
  const uint32_t output = (input - 1) / stride + 1;
  const uint32_t covered = (output - 1) * stride + window;
  return {input, window, stride, (std::max(covered, input) - input) / 2, output};
}

inline Window window_over(const Dim& x, Extent2d size, Extent2d stride, bool valid) {
  check(x.truncate().nd <= 3, x, " is not an image; reshape it to {rows,columns,channels}");
  const Dim window({size.rows, size.columns});
  checked_size(window);
  check(stride.rows > 0 && stride.columns > 0, "a stride is 0; use 1 or more");
  check(!valid || (size.rows <= x.rows() && size.columns <= x.cols()), "the window ", window,
        " is larger than the image ", x, "; use a smaller one, or pass is_valid = false");
  return {slide(x.rows(), size.rows, stride.rows, valid),
          slide(x.cols(), size.columns, stride.columns, valid), x[2], x.bd};
}

inline Window for_copies(Window window, size_t copies) {
  window.images *= copies;
  return window;
}

/// Cross-correlates argument 0 with the filter that is argument 1, and adds argument 2, if there is
/// one, to each feature. Unless `valid`, the image is padded with zeros as evenly as can be.
class ConvolutionOp final : public Op {
 public:
  /// The identities are 0 if the filter and the bias are not one node for all copies.
  ConvolutionOp(Extent2d stride, bool valid, NodeIdentity filter, NodeIdentity /*bias*/)
      : stride_(stride), valid_(valid) {
    if (filter != 0) shared_arguments = 0b110;
  }

  Dim dim_forward(Span<Dim> xs) override {
    const Dim& filter = xs[1];
    window_ = window_over(xs[0], {filter.rows(), filter.cols()}, stride_, valid_);
    check(filter.truncate().nd <= 4 && filter[2] == window_.channels && filter.bd == 1,
          "the filter ", filter, " does not fit the image ", xs[0], "; make it {rows,columns,",
          window_.channels, ",features}");
    if (xs.size() == 3) {
      check(xs[2].size() == filter[3] && xs[2].rows() == filter[3], "the bias ", xs[2],
            " does not fit the filter ", filter, "; make it ", Dim({filter[3]}));
    }
    return Dim({window_.rows.output, window_.columns.output, filter[3]}, xs[0].bd);
  }

  void forward(Call& call) const override {
    for_each_filter(call, [&](const Convolution& convolution, size_t copy) {
      call.device.convolve(convolution, call.out + copy * size());
    });
  }

  void backward(Call& call) const override {
    const size_t filters = shares(1) ? 1 : call.copies;
    float* dx = call.wants(0) ? call.dx_to_add_to(0, call.copies * x_size(0)) : nullptr;
    float* dfilter = call.wants(1) ? call.dx_to_add_to(1, filters * x_size(1)) : nullptr;
    if (dx != nullptr || dfilter != nullptr) {
      for_each_filter(call, [&](const Convolution& convolution, size_t copy) {
        call.device.convolve_gradient(convolution, call.dy() + copy * size(),
                                      dx != nullptr ? dx + copy * x_size(0) : nullptr,
                                      dfilter != nullptr ? dfilter + copy * x_size(1) : nullptr);
      });
    }
    if (arity() < 3 || !call.wants(2)) return;
    const Dim output = with_extent(dim(), kBatchAxis, dim().bd * call.copies / filters);
    const Layout by_feature = Layout::broadcast({1, 1, dim()[2]}, output);
    Program sum(output.size(), filters);
    const uint8_t dy = sum.load(call.dy());
    sum.write(sum.add_operand(call.dx_to_add_to(2, filters * x_size(2)), x_size(2)), dy, true,
              &by_feature);
    call.device.run(sum);
  }

  double flops() const override { return 2.0 * size() * x_size(1) / dim()[2]; }

 private:
  /// Calls visit(convolution, copy) for each run of copies that share a filter.
  template <class Visit>
  void for_each_filter(Call& call, const Visit& visit) const {
    const size_t together = shares(1) ? call.copies : 1;
    Convolution convolution{for_copies(window_, together), dim()[2], call.x(0), call.x(1),
                            arity() == 3 ? call.x(2) : nullptr};
    for (size_t copy = 0; copy < call.copies; copy += together) {
      visit(convolution, copy);
      convolution.x += x_size(0);
      convolution.filter += x_size(1);
      if (arity() == 3) convolution.bias += x_size(2);
    }
  }

  Extent2d stride_;
  bool valid_;
  Window window_{};
};

class MaxPoolOp final : public Op {
 public:
  MaxPoolOp(Extent2d window, Extent2d stride, bool valid)
      : size_(window), stride_(stride), valid_(valid) {}

  Dim dim_forward(Span<Dim> xs) override {
    window_ = window_over(xs[0], size_, stride_, valid_);
    return Dim({window_.rows.output, window_.columns.output, window_.channels}, xs[0].bd);
  }

  void forward(Call& call) const override {
    call.device.max_pool(for_copies(window_, call.copies), call.x(0), call.out);
  }

  void backward(Call& call) const override {
    call.device.max_pool_gradient(for_copies(window_, call.copies), call.x(0), call.dy(),
                                  call.dx(0));
  }

 private:
  Extent2d size_, stride_;
  bool valid_;
  Window window_{};
};

}  // namespace dynet::detail
