#pragma once

#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

/// Draws from Gamma(a, 1), or with a third argument b of the same shape from Beta(a, b). Argument 0
/// is a, and argument 1 a Draw that lends its key. The host computes it without fused
/// multiply-adds, so the bits are the same everywhere. The gradient is that of the quantile at
/// which the sample lies (Figurnov, Mohamed and Mnih, 2018).
class GammaOp final : public Op {
 public:
  enum class Result { kSample, kSlopeA, kSlopeB };

  explicit GammaOp(Result which) : result_(which) {
    needs_host = true;
    argument_types[1] = DType::kDraw;
  }

  Dim dim_forward(Span<Dim> xs) override;
  void forward(Call& call) const override;
  void backward(Call& call) const override;

  void check_differentiable() const {
    check(result_ == Result::kSample,
          "a Gamma or Beta sample has no second derivative; put its derivative under nobackprop");
  }

 private:
  /// Calls visit(position, value) for each element of all copies.
  template <class Visit>
  void for_each(Call& call, Result which, const Visit& visit) const;

  Result result_;
};

}  // namespace dynet::detail
