#pragma once

// Comparisons give 1 where they hold and 0 elsewhere, and have no gradient. All of these broadcast.

#include "dynet_lite/graph/expression.h"

namespace dynet {
namespace detail {

/// An argument that may be an expression or a number.
struct Operand {
  Operand(const Expression& x) : expression(x), is_number(false) {}
  Operand(float x) : number(x) {}

  /// As a node. A number goes to the graph and the device of `other`.
  Expression beside(const Expression& other) const;

  Expression expression;
  float number = 0;
  bool is_number = true;
};

}  // namespace detail

/// 1 where x < y, and 0 elsewhere. Either may be a number.
Expression operator<(const detail::Operand& x, const detail::Operand& y);
/// 1 where x <= y, and 0 elsewhere. Either may be a number.
Expression operator<=(const detail::Operand& x, const detail::Operand& y);
/// 1 where x > y, and 0 elsewhere. Either may be a number.
Expression operator>(const detail::Operand& x, const detail::Operand& y);
/// 1 where x >= y, and 0 elsewhere. Either may be a number.
Expression operator>=(const detail::Operand& x, const detail::Operand& y);
/// 1 where x equals y, and 0 elsewhere. Either may be a number.
Expression operator==(const detail::Operand& x, const detail::Operand& y);
/// 1 where x differs from y or either is NaN, and 0 elsewhere. Either may be a number.
Expression operator!=(const detail::Operand& x, const detail::Operand& y);

/// `yes` where the condition is not 0, and `no` elsewhere. Either may be a number. A NaN that a
/// function of each element makes in the branch that is not taken stays out of the gradient.
Expression where(const Expression& condition, const detail::Operand& yes,
                 const detail::Operand& no);

/// Each element, brought into the range from `low` to `high`. The gradient passes at the ends.
Expression clamp(const Expression& x, float low, float high);
/// Each element, brought between those of `low` and `high`, which broadcast.
Expression clamp(const Expression& x, const Expression& low, const Expression& high);

}  // namespace dynet
