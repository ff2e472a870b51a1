#pragma once

#include "dynet_lite/devices/noise/noise.h"
#include "dynet_lite/nodes/elementwise.h"

namespace dynet::detail {

/// Noise in the shape of argument 0, under the key that is argument 1. It is made where it is used
/// and made again for the gradient, so no mask is stored.
class NoiseOp final : public ElementwiseOp {
 public:
  enum class Use { kAlone, kAdded, kMultiplied };

  /// One draw serves all the elements along the `tied` axes. Only noise alone may have any.
  NoiseOp(Distribution distribution, Use use, AxisSet tied)
      : distribution_(distribution), use_(use), tied_(tied) {
    stops_gradient = use == Use::kAlone;
  }
  Dim dim_forward(Span<Dim> xs) override;

 private:
  Distribution distribution_;
  Use use_;
  AxisSet tied_;
};

/// A column of noise for each example of argument 0, under the key that is argument 1. An example's
/// column is the same whatever the size of the minibatch.
class ColumnNoiseOp final : public ElementwiseOp {
 public:
  ColumnNoiseOp(Distribution distribution, unsigned rows)
      : distribution_(distribution), rows_(rows) {
    stops_gradient = true;
  }
  Dim dim_forward(Span<Dim> xs) override;

 private:
  Distribution distribution_;
  unsigned rows_;
};

}  // namespace dynet::detail
