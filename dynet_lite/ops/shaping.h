#pragma once

// Ops that move elements. Indices passed by pointer are read at each forward.

#include <initializer_list>
#include <vector>

#include "dynet_lite/devices/util/pointer.h"
#include "dynet_lite/graph/expression.h"

namespace dynet {

/// The same elements in another shape. If `d` is the size of one example, the minibatch is kept.
Expression reshape(const Expression& x, const Dim& d);
/// Axis i of the result is axis order[i] of x. Without an order, rows and columns swap.
Expression transpose(const Expression& x);
Expression transpose(const Expression& x, const std::vector<unsigned>& order);

/// Side by side along an axis; along axis 1; along the minibatch.
Expression concatenate(const std::initializer_list<Expression>& xs, unsigned axis = 0);
Expression concatenate(const std::vector<Expression>& xs, unsigned axis = 0);
Expression concatenate_cols(const std::initializer_list<Expression>& xs);
Expression concatenate_cols(const std::vector<Expression>& xs);
Expression concatenate_to_batch(const std::initializer_list<Expression>& xs);
Expression concatenate_to_batch(const std::vector<Expression>& xs);

/// One position along an axis, which is dropped: the same for all examples, or one for each.
Expression pick(const Expression& x, unsigned index, unsigned axis = 0);
Expression pick(const Expression& x, detail::Pointer<const unsigned> index, unsigned axis = 0);
Expression pick(const Expression& x, const std::vector<unsigned>& indices, unsigned axis = 0);
Expression pick(const Expression& x, detail::Pointer<const std::vector<unsigned>> indices,
                unsigned axis = 0);
/// Positions `begin` up to but not including `end`.
Expression pick_range(const Expression& x, unsigned begin, unsigned end, unsigned axis = 0);
inline Expression pickrange(const Expression& x, unsigned begin, unsigned end) {
  return pick_range(x, begin, end);
}

/// x[begins[0]:ends[0]:steps[0], ...], as in NumPy. The entry after the last axis is for the
/// minibatch, and axes that a list leaves out are taken whole.
Expression strided_select(const Expression& x, const std::vector<int>& steps,
                          const std::vector<int>& begins = {}, const std::vector<int>& ends = {});

/// The listed rows, columns or examples, in that order; they may repeat.
Expression select_rows(const Expression& x, const std::vector<unsigned>& rows);
Expression select_rows(const Expression& x, detail::Pointer<const std::vector<unsigned>> rows);
Expression select_cols(const Expression& x, const std::vector<unsigned>& columns);
Expression select_cols(const Expression& x, detail::Pointer<const std::vector<unsigned>> columns);
Expression pick_batch_elems(const Expression& x, const std::vector<unsigned>& examples);
Expression pick_batch_elems(const Expression& x,
                            detail::Pointer<const std::vector<unsigned>> examples);
/// One example, as a minibatch of 1.
Expression pick_batch_elem(const Expression& x, unsigned example);
Expression pick_batch_elem(const Expression& x, detail::Pointer<const unsigned> example);

}  // namespace dynet
