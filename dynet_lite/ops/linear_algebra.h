#pragma once

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// The inverse of a square matrix {n,n}. A singular one gives NaN.
Expression inverse(const Expression& x);
/// The logarithm of the determinant of a square matrix, as {1}. It is -inf if the determinant is 0,
/// and NaN if it is negative.
Expression logdet(const Expression& x);
/// trace(x * transpose(y)) as {1}, for two matrices of one shape.
Expression trace_of_product(const Expression& x, const Expression& y);

/// The circular convolution of two vectors {n}: element k is the sum of u[i] * v[(k - i) mod n].
Expression circ_conv(const Expression& u, const Expression& v);
/// The circular correlation of two vectors {n}: element k is the sum of u[i] * v[(k + i) mod n].
Expression circ_corr(const Expression& u, const Expression& v);

/// Contracts x {i,j,k} with y {k}: element (i, j) is the sum of x[i, j, k] * y[k].
Expression contract3d_1d(const Expression& x, const Expression& y);
/// Contracts x {i,j,k} with y {k}, and adds a bias {i,j}.
Expression contract3d_1d(const Expression& x, const Expression& y, const Expression& bias);
/// Contracts x {i,j,k} with y {k} and z {j}: element i is the sum of x[i, j, k] * y[k] * z[j].
Expression contract3d_1d_1d(const Expression& x, const Expression& y, const Expression& z);
/// Contracts x {i,j,k} with y {k} and z {j}, and adds a bias {i}.
Expression contract3d_1d_1d(const Expression& x, const Expression& y, const Expression& z,
                            const Expression& bias);

}  // namespace dynet
