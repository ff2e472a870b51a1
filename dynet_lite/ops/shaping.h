#pragma once

// Ops that move elements.

#include <initializer_list>
#include <vector>

#include "dynet_lite/graph/indices.h"

namespace dynet {

/// The elements of x in the shape `d`, in column-major order. If `d` is the size of one example,
/// the minibatch is kept. It also takes an index expression.
Expression reshape(const Expression& x, const Dim& d);
/// Swaps the rows and the columns: {m,n} becomes {n,m}, and a vector {m} becomes {1,m}.
Expression transpose(const Expression& x);
/// Permutes the axes: axis i of the result is axis order[i] of x.
Expression transpose(const Expression& x, const std::vector<unsigned>& order);

/// Joins the listed expressions along an axis. They must agree along the others.
Expression concatenate(const std::initializer_list<Expression>& xs, unsigned axis = 0);
/// Joins a vector of expressions along an axis. They must agree along the others.
Expression concatenate(const std::vector<Expression>& xs, unsigned axis = 0);
/// Joins the listed expressions along axis 1: n vectors {m} make a matrix {m,n}.
Expression concatenate_cols(const std::initializer_list<Expression>& xs);
/// Joins a vector of expressions along axis 1: n vectors {m} make a matrix {m,n}.
Expression concatenate_cols(const std::vector<Expression>& xs);
/// Joins the listed expressions, whose examples have one shape, into one minibatch.
Expression concatenate_to_batch(const std::initializer_list<Expression>& xs);
/// Joins a vector of expressions, whose examples have one shape, into one minibatch.
Expression concatenate_to_batch(const std::vector<Expression>& xs);

/// One position along an axis, which is dropped. Give one index, or one for each example.
Expression pick(const Expression& x, const detail::Indices& indices, unsigned axis = 0);
/// Positions `begin` up to but not including `end` along an axis.
Expression pick_range(const Expression& x, unsigned begin, unsigned end, unsigned axis = 0);
/// DyNet's older name for `pick_range` along axis 0.
inline Expression pickrange(const Expression& x, unsigned begin, unsigned end) {
  return pick_range(x, begin, end);
}
/// x[begins[0]:ends[0]:steps[0], ...], as in NumPy. The entry after the last axis is for the
/// minibatch, and axes that a list leaves out are taken whole.
Expression strided_select(const Expression& x, const std::vector<int>& steps,
                          const std::vector<int>& begins = {}, const std::vector<int>& ends = {});

/// The k listed rows of x {m,n}, as {k,n}, in that order. They may repeat.
Expression select_rows(const Expression& x, const detail::Indices& rows);
/// The k listed columns of x {m,n}, as {m,k}, in that order. They may repeat.
Expression select_cols(const Expression& x, const detail::Indices& columns);
/// The listed examples of x, as a new minibatch in that order. They may repeat.
Expression pick_batch_elems(const Expression& x, const detail::Indices& examples);
/// One example of x, as a minibatch of 1.
Expression pick_batch_elem(const Expression& x, const detail::Indices& example);

}  // namespace dynet
