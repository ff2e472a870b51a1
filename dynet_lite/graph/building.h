#pragma once

// How the functions in ops/ add nodes. None of these is told which function the user called: each
// takes the name of its own caller, and the outermost one names the nodes and any error.

#include <initializer_list>
#include <utility>
#include <vector>

#include "dynet_lite/engine/workspace.h"
#include "dynet_lite/graph/graph.h"
#include "dynet_lite/nodes/leaves.h"

/// As a default argument, the name of the calling function.
#define DYNET_CALLER __builtin_FUNCTION()

namespace dynet::detail {

[[noreturn]] void reject_stale(const Expression& x, const char* function);

inline bool is_live(const Expression& x) {
  return x.workspace != nullptr && x.workspace->graph_id() == x.graph_id &&
         x.i < x.workspace->tape.size() && x.workspace->tape.node(x.i).epoch == x.epoch;
}

/// The graph of an expression. Throws if the expression is stale.
inline ComputationGraph& graph_of(const Expression& x, const char* function = DYNET_CALLER) {
  if (!is_live(x)) reject_stale(x, function);
  return *x.pg;
}

/// The op of an expression. Throws if the expression is stale.
inline const Op& op_of(const Expression& x, const char* function = DYNET_CALLER) {
  if (!is_live(x)) reject_stale(x, function);
  return x.workspace->tape.op(x.i);
}

/// Never 0. A parameter's is the same in every graph, so that its ops are found again.
NodeIdentity identity_of(const Expression& x);

/// The arguments of a node, and the function that adds it.
struct Arguments {
  Arguments(const Expression& x, const char* caller = DYNET_CALLER) : xs(&x, 1), function(caller) {}
  Arguments(std::initializer_list<Expression> list, const char* caller = DYNET_CALLER)
      : xs(list), function(caller) {}
  Arguments(Span<Expression> list, const char* caller = DYNET_CALLER)
      : xs(list), function(caller) {}
  Arguments(const std::vector<Expression>& list, const char* caller = DYNET_CALLER)
      : xs(list), function(caller) {}

  /// The graph of the first. Throws if there is none, or it is stale.
  ComputationGraph& graph() const {
    if (xs.empty()) reject_empty();
    return graph_of(xs[0], function);
  }
  [[noreturn]] void reject_empty() const;

  Span<Expression> xs;
  const char* function;
};

/// Checks that the arguments are live and of one graph, lists them on its tape for the next node,
/// and returns their shapes.
Span<const Shape*> prepare_node(const Arguments& arguments);
/// Adds the node that has been prepared, and computes it if the graph is immediate.
Expression append_node(ComputationGraph& graph, const Op& op, const void* source,
                       const char* function);

/// Adds OpType(settings...) on the arguments. Settings are plain values without padding.
template <class OpType, class... Settings>
Expression add(const Arguments& arguments, Settings... settings) {
  const Recipe<OpType, Settings...> recipe(settings...);
  return in_op(arguments.function, [&] {
    const Span<const Shape*> shapes = prepare_node(arguments);
    const Expression& first = arguments.xs[0];
    const Op& op = first.workspace->tape.table.find(recipe.words(), shapes);
    return append_node(*first.pg, op, nullptr, arguments.function);
  });
}

/// Adds a leaf that loads from `source`. Call it inside `compose`, which names it.
inline Expression add_leaf(ComputationGraph& graph, const Op& op, const void* source) {
  graph.workspace().tape.prepare(0);
  return append_node(graph, op, source, "input");
}
/// Adds the LeafOp OpType(settings...), which loads from `source`. Call it inside `compose`.
template <class OpType, class... Settings>
Expression add_leaf(ComputationGraph& graph, const void* source, Settings... settings) {
  return add_leaf(graph, graph.workspace().tape.table.find_leaf<OpType>(settings...), source);
}

/// A copy of `items` that lasts as long as a node added next.
template <class T>
T* keep(ComputationGraph& graph, Span<T> items) {
  return graph.workspace().tape.data.copy_of(items);
}

/// Removes the nodes from `first` on, and passes on the present exception as one of `function`.
[[noreturn]] void abandon(Workspace& workspace, NodeId first, const char* function);

/// Makes one op of all that build() adds to a graph, which may call other ops. The nodes and any
/// error get the caller's name. If it throws, no node stays behind.
template <class Build>
Expression compose(ComputationGraph& graph, const Build& build,
                   const char* function = DYNET_CALLER) {
  Workspace& workspace = graph.workspace();
  const NodeId first = workspace.tape.size();
  // An immediate graph computes the nodes once they have their name.
  const bool immediate = std::exchange(workspace.settings.immediate, false);
  try {
    const Expression result = build();
    workspace.tape.attribute(first, function);
    workspace.settings.immediate = immediate;
    if (immediate) workspace.interpreter().evaluate(result.i);
    return result;
  } catch (...) {
    workspace.settings.immediate = immediate;
    abandon(workspace, first, function);
  }
}
/// Makes one op of all that build() adds to the graph of these arguments.
template <class Build>
Expression compose(const Arguments& arguments, const Build& build) {
  return compose(arguments.graph(), build, arguments.function);
}

}  // namespace dynet::detail
