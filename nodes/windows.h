#pragma once

// Ops that slide a window over images of {rows, columns, channels}.

#include <algorithm>
#include <array>

#include "dynet_lite/devices/layout.h"
#include "dynet_lite/devices/program.h"
#include "dynet_lite/devices/windows.h"
#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

struct Extent2d {
  unsigned rows, columns;
};

/// How a window moves over an image.
struct Sliding {
  /// As a padding: as much as gives ceil(extent / stride) outputs, as evenly as can be.
  static constexpr unsigned kEven = UINT32_MAX;

  Extent2d stride, padding, dilation = {1, 1};
};

/// `axis` with its output, which is 0 if the window does not fit.
inline WindowAxis slide(WindowAxis axis) {
  check(axis.stride > 0, "a stride is 0; use 1 or more");
  check(axis.dilation > 0, "a dilation is 0; use 1 or more");
  if (axis.padding == Sliding::kEven) {
    axis.output = (axis.input - 1) / axis.stride + 1;
    const size_t covered = size_t{axis.output - 1} * axis.stride + span_of(axis);
    axis.padding = (std::max<size_t>(covered, axis.input) - axis.input) / 2;
    return axis;
  }
  const size_t padded = axis.input + 2 * size_t{axis.padding};
  check(padded <= kMaxTensorSize, "a padding of ", axis.padding, " is too large; use less");
  axis.output = padded < span_of(axis) ? 0 : (padded - span_of(axis)) / axis.stride + 1;
  return axis;
}

inline Window window_over(const Dim& x, Extent2d size, const Sliding& sliding) {
  check(x.truncate().nd <= 3, x, " is not an image; reshape it to {rows,columns,channels}");
  const Dim window({size.rows, size.columns});
  checked_size(window);
  const auto& [stride, padding, dilation] = sliding;
  const WindowAxis rows = slide({x.rows(), size.rows, stride.rows, padding.rows, 0, dilation.rows});
  const WindowAxis columns =
      slide({x.cols(), size.columns, stride.columns, padding.columns, 0, dilation.columns});
  check(rows.output > 0 && columns.output > 0, "the window ", window, " is larger than the image ",
        x, "; use a smaller one, or pad the image, as is_valid = false does");
  return {rows, columns, x[2], x.bd};
}

/// The shape that a window gives with that many channels.
inline Dim output_dim(const Window& window, unsigned channels) {
  return Dim({window.rows.output, window.columns.output, channels}, window.images);
}

inline Window for_copies(Window window, size_t copies) {
  window.images *= copies;
  return window;
}

/// A cross-correlation ties together an image, a filter and an output, and the gradient along each
/// is linear in the other two. This op makes any one of them from the others, so it is a
/// convolution, a transposed convolution or a filter's gradient. A third argument is a bias for
/// each feature of an output.
class ConvolutionOp final : public Op {
 public:
  enum Role { kImage, kFilter, kOutput, kRoles };

  /// The roles of the first two arguments.
  static std::array<Role, 2> arguments_for(Role result) {
    return {result == kImage ? kOutput : kImage, result == kFilter ? kOutput : kFilter};
  }

  /// `size` is that of the result, unless it is the output. The identities are 0 if the filter and
  /// the bias are not one node for all copies.
  ConvolutionOp(Role role, const Sliding& how, Extent2d size, NodeIdentity filter,
                NodeIdentity /*bias*/)
      : result(role), sliding(how), size_(size) {
    if (filter != 0) shared_arguments = 0b110;
  }

  Dim dim_forward(Span<Dim> xs) override {
    Dim dims[kRoles];
    for (size_t i = 0; i < 2; ++i) dims[arguments_for(result)[i]] = xs[i];
    auto& [image, filter, output] = dims;
    if (result == kImage) image = Dim({size_.rows, size_.columns, filter[2]}, output.bd);
    if (result == kFilter) filter = Dim({size_.rows, size_.columns, image[2], output[2]});
    window_ = window_over(image, {filter.rows(), filter.cols()}, sliding);
    features_ = filter[3];
    const Dim made = output_dim(window_, features_);
    if (result == kOutput) output = made;
    const bool fits = filter.truncate().nd <= 4 && filter.bd == 1 && filter[2] == image[2];
    check(fits && same_axes(output, made) && output.bd == made.bd, "the filter ", filter,
          " does not fit the image ", xs[0], "; make it {rows,columns,",
          result == kImage ? join("features,", output[2]) : join(image[2], ",features"), '}');
    if (xs.size() == 3) {
      check(xs[2].size() == features_ && xs[2].rows() == features_, "the bias ", xs[2],
            " does not fit the filter ", filter, "; make it ", Dim({features_}));
    }
    for (size_t role = 0; role < kRoles; ++role) sizes_[role] = checked_size(dims[role]);
    return dims[result];
  }

  void forward(Call& call) const override {
    Targets targets{};
    targets[result] = call.out;
    if (result != kOutput) call.device.fill(call.out, call.copies * size(), 0.F);
    compute(call, nullptr, targets);
  }

  void backward(Call& call) const override {
    const size_t filters = shares(1) ? 1 : call.copies;
    Targets sums{};
    for (size_t i = 0; i < 2; ++i) {
      if (!call.wants(i)) continue;
      const Role role = arguments_for(result)[i];
      const size_t count = (role == kFilter ? filters : call.copies) * x_size(i);
      if (role != kOutput) {
        sums[role] = call.dx_to_add_to(i, count);
      } else {
        call.write_dx(i, count, [&](float* dx) { compute(call, call.dy(), {{{}, {}, dx}}); });
      }
    }
    if (sums != Targets{}) compute(call, call.dy(), sums);
    if (arity() < 3 || !call.wants(2)) return;
    const Dim output = with_extent(dim(), kBatchAxis, dim().bd * call.copies / filters);
    const Layout by_feature = Layout::broadcast({1, 1, features_}, output);
    Program sum(output.size(), filters);
    const uint8_t dy = sum.load(call.dy());
    sum.write(sum.add_operand(call.dx_to_add_to(2, filters * x_size(2)), x_size(2)), dy, true,
              &by_feature);
    call.device.run(sum);
  }

  double flops() const override { return 2.0 * sizes_[kOutput] * sizes_[kFilter] / features_; }

  const Window& window() const { return window_; }

  const Role result;
  const Sliding sliding;

 private:
  /// By role; null for what is not wanted.
  using Targets = std::array<float*, kRoles>;

  /// Writes the output, or adds to the image and the filter. `dy` stands in for the result.
  void compute(Call& call, const float* dy, const Targets& targets) const {
    const float* known[kRoles] = {};
    for (size_t i = 0; i < 2; ++i) known[arguments_for(result)[i]] = call.x(i);
    known[result] = dy;
    const float* bias = arity() == 3 ? call.x(2) : nullptr;
    const size_t together = shares(1) ? call.copies : 1;
    for (size_t copy = 0; copy < call.copies; copy += together) {
      const auto own = [&](const auto& arrays, Role role) {
        return arrays[role] != nullptr ? arrays[role] + copy * sizes_[role] : nullptr;
      };
      const Convolution convolution{for_copies(window_, together), features_, own(known, kImage),
                                    own(known, kFilter),
                                    bias != nullptr ? bias + copy * features_ : nullptr};
      if (targets[kOutput] != nullptr) {
        call.device.convolve(convolution, own(targets, kOutput));
      } else {
        call.device.convolve_gradient(convolution, own(known, kOutput), own(targets, kImage),
                                      own(targets, kFilter));
      }
    }
  }

  Extent2d size_;
  Window window_{};
  uint32_t features_ = 0;
  uint32_t sizes_[kRoles] = {};
};

class MaxPoolOp : public Op {
 public:
  MaxPoolOp(Extent2d extents, const Sliding& how) : extent(extents), sliding(how) {}

  Dim dim_forward(Span<Dim> xs) final {
    window = window_over(xs[0], extent, sliding);
    if (type == DType::kIndex) index_limit = input_plane(window);
    return output_dim(window, window.channels);
  }

  void forward(Call& call) const override {
    call.device.max_pool(for_copies(window, call.copies), call.x(0), call.out);
  }

  void backward(Call& call) const final {
    call.device.max_pool_gradient(for_copies(window, call.copies), call.x(0), call.dy(),
                                  call.dx(0));
  }

  const Extent2d extent;
  const Sliding sliding;
  Window window{};
};

/// The place in its plane from which a MaxPoolOp takes each value.
struct PoolWinnersOp final : MaxPoolOp {
  PoolWinnersOp(Extent2d extents, const Sliding& how) : MaxPoolOp(extents, how) {
    type = DType::kIndex;
    needs_host = true;
  }

  void forward(Call& call) const override {
    const float* x = call.x(0);
    const size_t rows = window.rows.output;
    const size_t outputs = output_plane(window);
    for (size_t n = 0; n < call.copies * size(); ++n) {
      const float* plane = x + n / outputs * input_plane(window);
      call.out_indices()[n] = winner_of(window, plane, n % rows, n % outputs / rows);
    }
  }
};

}  // namespace dynet::detail
