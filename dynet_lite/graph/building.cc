#include "dynet_lite/graph/building.h"

#include <bit>

namespace dynet::detail {

void reject_stale(const Expression& x, const char* function) {
  const std::string prefix = join(function, ": ");
  if (x.workspace == nullptr)
    throw OpError<std::runtime_error>(prefix, "the Expression is empty; assign one to it first");
  const bool reverted = x.workspace->graph_id() == x.graph_id;
  throw OpError<std::runtime_error>(
      prefix, join("the Expression is stale, as ",
                   reverted ? "revert() removed its node or it was part of a scan's body"
                            : "its graph is gone or was cleared",
                   "; build it again, and call new_graph on each builder for each graph"));
}

void Arguments::reject_empty() const {
  throw OpError<std::invalid_argument>(join(function, ": "),
                                       "there are no arguments; give at least one");
}

NodeIdentity identity_of(const Expression& x) {
  const Op& op = op_of(x);
  // An address is even.
  return op.is_parameter() ? std::bit_cast<uintptr_t>(&op) : 2 * NodeIdentity{x.i} + 1;
}

Span<const Shape*> prepare_node(const Arguments& arguments) {
  const ComputationGraph& graph = arguments.graph();
  Tape& tape = graph.workspace().tape;
  const Span<Expression> xs = arguments.xs;
  const auto [nodes, shapes] = tape.prepare(xs.size());
  for (size_t i = 0; i < xs.size(); ++i) {
    check(i == 0 || &graph_of(xs[i]) == &graph,
          "the arguments belong to different graphs; build them all in one");
    nodes[i] = xs[i].i;
    shapes[i] = tape.op(nodes[i]).shape;
  }
  return {shapes, xs.size()};
}

Expression append_node(ComputationGraph& graph, const Op& op, const void* source,
                       const char* function) {
  Workspace& workspace = graph.workspace();
  Expression added;
  added.pg = &graph;
  added.i = workspace.tape.append(op, source, function);
  added.graph_id = workspace.graph_id();
  added.workspace = &workspace;
  added.epoch = workspace.tape.node(added.i).epoch;
  if (!workspace.settings.immediate) return added;
  // The user gets no Expression for a node that throws, so it must not stay to throw again.
  try {
    workspace.interpreter().evaluate(added.i);
  } catch (...) {
    abandon(workspace, added.i, function);
  }
  return added;
}

void abandon(Workspace& workspace, NodeId first, const char* function) {
  workspace.interpreter().discard(first);
  try {
    throw;
  } catch (const OpFailure& failure) {
    failure.rethrow_in(function);
    throw;
  }
}

}  // namespace dynet::detail
