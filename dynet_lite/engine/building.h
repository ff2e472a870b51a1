#pragma once

// How the functions in ops/ add nodes. `name` is always the function that the user called, as a
// string literal: errors begin with it.

#include <vector>

#include "dynet_lite/engine/workspace.h"
#include "dynet_lite/graph/graph.h"
#include "dynet_lite/nodes/leaves.h"
#include "dynet_lite/nodes/products.h"

namespace dynet::detail {

[[noreturn]] void reject_stale(const char* name, const Expression& x);

inline bool is_live(const Expression& x) {
  return x.workspace != nullptr && x.workspace->graph_id() == x.graph_id &&
         x.i < x.workspace->tape.size() && x.workspace->tape.node(x.i).epoch == x.epoch;
}

/// The workspace of an expression's graph. Throws if the expression is stale.
inline Workspace& workspace_of(const char* name, const Expression& x) {
  if (!is_live(x)) reject_stale(name, x);
  return *x.workspace;
}

inline const Op& op_of(const char* name, const Expression& x) {
  return workspace_of(name, x).tape.op(x.i);
}
inline const Dim& dim_of(const char* name, const Expression& x) { return op_of(name, x).dim(); }
inline ComputationGraph& graph_of(const char* name, const Expression& x) {
  workspace_of(name, x);
  return *x.pg;
}
/// Never 0. A parameter's is the same in every graph, so that its ops are found again.
NodeIdentity identity_of(const char* name, const Expression& x);

/// Checks that the arguments are live and of one graph, and leaves their nodes and shapes in its
/// workspace's `new_arguments` and `new_shapes`.
Workspace& collect_arguments(const char* name, Span<Expression> arguments);
Expression add_node(ComputationGraph& graph, const Op& op, Span<NodeId> arguments,
                    const void* source);

inline Expression add_leaf(ComputationGraph& graph, const Op& op, const void* source) {
  return add_node(graph, op, {}, source);
}

/// Adds OpType(settings...) on the arguments. Settings are plain values without padding.
template <class OpType, class... Settings>
Expression add(const char* name, Span<Expression> arguments, Settings... settings) {
  const Recipe<OpType, Settings...> recipe(name, settings...);
  Workspace& workspace = collect_arguments(name, arguments);
  const Op& op =
      workspace.tape.table.find(recipe.words(), {workspace.new_shapes.data(), arguments.size()});
  return add_node(*arguments[0].pg, op, {workspace.new_arguments.data(), arguments.size()},
                  nullptr);
}

template <class OpType, class... Settings>
[[gnu::always_inline]] inline const Op& find_leaf(OpTable& table, const char* name,
                                                  Settings... settings) {
  return table.find(Recipe<OpType, Settings...>(name, settings...).words(), {});
}

/// Adds the LeafOp OpType(settings...), which loads from `source`.
template <class OpType, class... Settings>
Expression add_leaf(const char* name, ComputationGraph& graph, const void* source,
                    Settings... settings) {
  return add_leaf(graph, find_leaf<OpType>(graph.workspace().tape.table, name, settings...),
                  source);
}

/// A copy of `items` that lasts as long as a node added next.
template <class T>
const T* keep(ComputationGraph& graph, Span<T> items) {
  return graph.workspace().tape.data.copy_of(items);
}

/// How a vector of indices is laid out: one for each example, or one list for all examples.
enum class IndexShape { kPerExample, kList };

// Leaves of indices below `limit`. Those taken by pointer are read, and checked, at forward; a
// vector may change its length until then.
Expression add_indices(const char* name, ComputationGraph& graph, const Dim& dim,
                       Span<unsigned> indices, unsigned limit);
Expression add_indices(const char* name, ComputationGraph& graph, unsigned index, unsigned limit);
Expression add_indices(const char* name, ComputationGraph& graph, const unsigned* index,
                       unsigned limit);
Expression add_indices(const char* name, ComputationGraph& graph,
                       const std::vector<unsigned>& indices, unsigned limit,
                       IndexShape shape = IndexShape::kPerExample);
Expression add_indices(const char* name, ComputationGraph& graph,
                       const std::vector<unsigned>* indices, unsigned limit,
                       IndexShape shape = IndexShape::kPerExample);

/// The stored rows of a table that a node of indices names.
Expression add_rows(const char* name, const LookupParameter& table, const Expression& indices,
                    bool trains);

/// `x`, repeated if its minibatch is 1 and that of `like` is not. It follows a change in the
/// latter.
Expression with_batch(const char* name, const Expression& x, const Expression& like);

}  // namespace dynet::detail
