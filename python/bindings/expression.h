#pragma once

// What Python's expressions hold. A parameter is an expression of whichever graph is current.

#include <dynet_lite/expr.h>

#include "arrays.h"

namespace dynet::python {

struct PyExpression {
  enum class Kind { kNode, kParameters, kLookupParameters };

  /// The node, which for a parameter is added if need be.
  Expression resolve() const;

  Expression node;
  Kind kind = Kind::kNode;
};

struct PyParameters : PyExpression {
  explicit PyParameters(const Parameter& p = {}) : PyExpression{{}, Kind::kParameters}, handle(p) {}

  Parameter handle;
};

struct PyLookupParameters : PyExpression {
  explicit PyLookupParameters(const LookupParameter& p = {})
      : PyExpression{{}, Kind::kLookupParameters}, handle(p) {}

  LookupParameter handle;
};

/// The expression that an object is, or null.
const PyExpression* as_expression(nb::handle object);
/// A new Python object, or null with an error set.
nb::handle wrap(const Expression& x) noexcept;

/// Computes a node without the GIL, after forgetting all values if `recalculate`.
const Tensor& compute(const Expression& x, bool recalculate = false);
/// The value as an array, of integers for an index expression.
NumpyArray npvalue_of(const Expression& x);
/// The value as a float, a flat list or, if it has several axes, an array.
nb::object value_of(const Expression& x);

}  // namespace dynet::python
