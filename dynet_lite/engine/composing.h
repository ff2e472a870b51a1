#pragma once

// Steps that several of the functions in ops/ are made of.

#include "dynet_lite/engine/building.h"
#include "dynet_lite/nodes/reductions.h"

namespace dynet::detail {

/// The listed axes of `x`, and its minibatch if `batch`. Throws if it lacks one.
AxisSet axis_set(const char* name, const Expression& x, Span<unsigned> axes, bool batch);

inline Expression sum_over(const char* name, const Expression& x, AxisSet axes,
                           SumOp::Axes summed = SumOp::Axes::kDropped) {
  return add<SumOp>(name, {x}, axes, SumOp::Result::kSum, summed);
}
inline Expression mean_over(const char* name, const Expression& x, AxisSet axes,
                            SumOp::Axes summed = SumOp::Axes::kDropped) {
  return add<SumOp>(name, {x}, axes, SumOp::Result::kMean, summed);
}

/// A functor of two arguments whose examples must have one shape: only the minibatch broadcasts.
Expression map_alike(const char* name, const char* functor, const Expression& x,
                     const Expression& y, float constant = 0.F);

/// `x` with that axis moved to the front, and such a result with it moved back.
Expression axis_to_front(const char* name, const Expression& x, unsigned axis);
Expression front_to_axis(const char* name, const Expression& x, unsigned axis);

}  // namespace dynet::detail
