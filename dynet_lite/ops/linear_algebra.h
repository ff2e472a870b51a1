#pragma once

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// Of a square matrix. A singular one gives NaN.
Expression inverse(const Expression& x);
/// The logarithm of the determinant of a square matrix; -inf if that is 0, and NaN if it is
/// negative.
Expression logdet(const Expression& x);
/// trace(x * transpose(y)), for two matrices of one shape.
Expression trace_of_product(const Expression& x, const Expression& y);

/// Element k is the sum of u[i] * v[k - i], and of u[i] * v[k + i], with positions wrapped around.
Expression circ_conv(const Expression& u, const Expression& v);
Expression circ_corr(const Expression& u, const Expression& v);

/// Element (i, j) is the sum of x[i, j, k] * y[k], plus the bias.
Expression contract3d_1d(const Expression& x, const Expression& y);
Expression contract3d_1d(const Expression& x, const Expression& y, const Expression& bias);
/// Element i is the sum of x[i, j, k] * y[k] * z[j], plus the bias.
Expression contract3d_1d_1d(const Expression& x, const Expression& y, const Expression& z);
Expression contract3d_1d_1d(const Expression& x, const Expression& y, const Expression& z,
                            const Expression& bias);

}  // namespace dynet
