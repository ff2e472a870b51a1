#pragma once

#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

/// W * x, plus a third argument if there is one, where one W serves every example and every copy.
/// A whole batch is then one product.
class AffineOp final : public Op {
 public:
  static constexpr Kind kKind = Kind::kAffine;

  /// `bias` is not 0 if the third argument is one column that all share; else that has the shape of
  /// the result.
  AffineOp(NodeIdentity /*weight*/, NodeIdentity bias) {
    kind = kKind;
    shared_arguments = bias != 0 ? 0b101 : 0b001;
  }
  Dim dim_forward(Span<Dim> xs) override;
  void forward(Call& call) const override;
  void backward(Call& call) const override;
  double flops() const override { return 2.0 * rows_ * depth_ * gradient_columns; }
  /// What forward computes.
  Product product(Call& call) const;

 private:
  uint32_t rows_ = 0, depth_ = 0;
};

/// A * B, where A differs from example to example or from member to member.
class BatchedProductOp final : public Op {
 public:
  Dim dim_forward(Span<Dim> xs) override;
  void forward(Call& call) const override;
  void backward(Call& call) const override;
  double flops() const override { return 2.0 * size() * x_dim(0).cols(); }

 private:
  /// Runs `product`, whose factors and result are for one example, on every example and copy.
  /// A batch of 1 is repeated if it is a factor's, and summed into if it is the result's.
  void multiply_all(Call& call, Product product, unsigned a_batch, unsigned b_batch,
                    unsigned c_batch) const;
};

/// The shape of a * b. Throws if there is none.
Dim product_dim(const Dim& a, const Dim& b);

}  // namespace dynet::detail
