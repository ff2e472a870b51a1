#pragma once

// Derivatives as ordinary expressions, to any order. x is any earlier node. Where x has a
// minibatch, each example gets its own derivative; where it has none, they are summed.

#include <initializer_list>
#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// The gradient along x of y, which is a scalar for each example. It has the shape of x.
Expression grad(const Expression& y, const Expression& x);
/// The gradients of y, a scalar for each example, along each of several nodes.
std::vector<Expression> grad(const Expression& y, const std::vector<Expression>& xs);
/// The gradients of y, a scalar for each example, along each of the listed nodes.
std::vector<Expression> grad(const Expression& y, std::initializer_list<Expression> xs);

/// The vector-Jacobian product: the gradient along x of the dot product of y with a cotangent of
/// its shape.
Expression vjp(const Expression& y, const Expression& x, const Expression& cotangent);
/// The vector-Jacobian product of y and a cotangent, along each of several nodes.
std::vector<Expression> vjp(const Expression& y, const std::vector<Expression>& xs,
                            const Expression& cotangent);

/// The Jacobian-vector product: how y moves as x moves along a tangent of its shape.
Expression jvp(const Expression& y, const Expression& x, const Expression& tangent);
/// How y moves as each of several nodes moves along its own tangent.
Expression jvp(const Expression& y, const std::vector<Expression>& xs,
               const std::vector<Expression>& tangents);

/// The Hessian along x of y, a scalar for each example, times a direction in the shape of x.
Expression hvp(const Expression& y, const Expression& x, const Expression& direction);
/// The joint Hessian of y along several nodes, times a direction that has a part for each.
std::vector<Expression> hvp(const Expression& y, const std::vector<Expression>& xs,
                            const std::vector<Expression>& directions);

/// The derivative of each element of y along each element of x, as {size of y,size of x}. It costs
/// a `vjp` for each element of y.
Expression jacobian(const Expression& y, const Expression& x);

}  // namespace dynet
