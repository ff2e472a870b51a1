#pragma once

// Ops that slide a window over images of {rows, columns, channels}.

#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

struct Extent2d {
  unsigned rows, columns;
};

/// Cross-correlates argument 0 with the filter that is argument 1, and adds argument 2, if there is
/// one, to each feature. Unless `valid`, the image is padded with zeros as evenly as can be.
class ConvolutionOp final : public Op {
 public:
  /// The identities are 0 if the filter and the bias are not one node for all copies.
  ConvolutionOp(Extent2d stride, bool valid, NodeIdentity filter, NodeIdentity /*bias*/)
      : stride_(stride), valid_(valid) {
    if (filter != 0) shared_arguments = 0b110;
  }
  Dim dim_forward(Span<Dim> xs) override;
  void forward(Call& call) const override;
  void backward(Call& call) const override;
  double flops() const override { return 2.0 * size() * x_size(1) / dim()[2]; }

 private:
  /// Calls visit(convolution, copy) for each run of copies that share a filter.
  template <class Visit>
  void for_each_filter(Call& call, const Visit& visit) const;

  Extent2d stride_;
  bool valid_;
  Window window_{};
};

class MaxPoolOp final : public Op {
 public:
  MaxPoolOp(Extent2d window, Extent2d stride, bool valid)
      : size_(window), stride_(stride), valid_(valid) {}
  Dim dim_forward(Span<Dim> xs) override;
  void forward(Call& call) const override;
  void backward(Call& call) const override;

 private:
  Extent2d size_, stride_;
  bool valid_;
  Window window_{};
};

}  // namespace dynet::detail
