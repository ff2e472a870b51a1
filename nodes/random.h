#pragma once

#include "dynet_lite/nodes/elementwise.h"

namespace dynet::detail {

/// The noise of the Draw that is argument 1, in the shape of argument 0. It is made where it is
/// used and made again for the gradient, so no mask is stored.
class NoiseOp : public ElementwiseOp {
 public:
  /// kStored is noise alone that fuses with nothing, for a normal that is dearer to make than to
  /// keep.
  enum class Use { kAlone, kStored, kAdded, kMultiplied };

  /// One sample serves all the elements along the `tied` axes. Only noise alone may have any.
  NoiseOp(Use use, AxisSet tied) : use_(use), tied_(tied) {
    stops_gradient = use == Use::kAlone || use == Use::kStored;
    if (use == Use::kStored) kind = Kind::kComputed;
    if (stops_gradient) argument_types[0] = DType::kAny;
    argument_types[1] = DType::kDraw;
  }

  Dim dim_forward(Span<Dim> xs) override {
    const Dim result = collapsed(xs[0], tied_);
    loop(result.size());
    const uint8_t noise = draw(1);
    if (use_ == Use::kAdded) combine<math::Add>(read(0), noise);
    if (use_ == Use::kMultiplied) combine<math::Multiply>(read(0), noise);
    return result;
  }

 private:
  Use use_;
  AxisSet tied_;
};

/// A column of the Draw that is argument 1, for each example of argument 0. An example's column is
/// the same whatever the size of the minibatch.
class ColumnNoiseOp final : public NoiseOp {
 public:
  explicit ColumnNoiseOp(unsigned rows) : NoiseOp(Use::kAlone, 0), rows_(rows) {}

  Dim dim_forward(Span<Dim> xs) override { return NoiseOp::dim_forward({Dim({rows_}, xs[0].bd)}); }

 private:
  unsigned rows_;
};

}  // namespace dynet::detail
