#include "dynet_lite/engine/building.h"

#include <algorithm>
#include <bit>

#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/nodes/selection.h"
#include "dynet_lite/params/parameter.h"

namespace dynet::detail {
namespace {

Dim dim_of_indices(size_t count, IndexShape shape) {
  const auto extent = static_cast<unsigned>(std::min(count, kMaxTensorSize + 1));
  return shape == IndexShape::kList ? Dim({extent}) : Dim({1}, extent);
}

/// A vector that is still empty counts as one index, which broadcasts to any minibatch.
template <IndexShape kShape>
const Op& bound_indices(OpTable& table, const char* name, unsigned limit, const void* source) {
  const size_t count = static_cast<const std::vector<unsigned>*>(source)->size();
  return find_leaf<BoundIndicesOp>(table, name, dim_of_indices(std::max<size_t>(count, 1), kShape),
                                   limit);
}

template <IndexShape kShape>
Expression add_bound_indices(const char* name, ComputationGraph& graph, const void* source,
                             unsigned limit) {
  Tape& tape = graph.workspace().tape;
  const Expression leaf =
      add_leaf(graph, bound_indices<kShape>(tape.table, name, limit, source), source);
  tape.watch(leaf.i, [](OpTable& table, const Op& op, const void* now) -> const Op& {
    return bound_indices<kShape>(table, op.name, op.index_limit, now);
  });
  return leaf;
}

}  // namespace

void reject_stale(const char* name, const Expression& x) {
  require<std::runtime_error>(x.workspace != nullptr, name,
                              ": the Expression is empty; assign one to it first");
  const bool reverted = x.workspace->graph_id() == x.graph_id;
  fail<std::runtime_error>(
      name, ": the Expression is stale, as ",
      reverted ? "revert() removed its node" : "its graph is gone or was cleared",
      "; build it again, and call new_graph on each builder for each graph");
}

NodeIdentity identity_of(const char* name, const Expression& x) {
  const Op& op = op_of(name, x);
  // An address is even.
  return op.is_parameter() ? std::bit_cast<uintptr_t>(&op) : 2 * NodeIdentity{x.i} + 1;
}

Workspace& collect_arguments(const char* name, Span<Expression> arguments) {
  require(!arguments.empty(), name, ": there are no arguments; give at least one");
  Workspace& workspace = workspace_of(name, arguments[0]);
  if (workspace.new_arguments.size() < arguments.size()) {
    workspace.new_shapes.resize(2 * arguments.size());
    workspace.new_arguments.resize(2 * arguments.size());
  }
  NodeId* nodes = workspace.new_arguments.data();
  const Shape** shapes = workspace.new_shapes.data();
  for (size_t i = 0; i < arguments.size(); ++i) {
    require(i == 0 || &workspace_of(name, arguments[i]) == &workspace, name,
            ": the arguments belong to different graphs; build them all in one");
    nodes[i] = arguments[i].i;
    shapes[i] = workspace.tape.op(nodes[i]).shape;
  }
  return workspace;
}

Expression add_node(ComputationGraph& graph, const Op& op, Span<NodeId> arguments,
                    const void* source) {
  Workspace& workspace = graph.workspace();
  Expression added;
  added.pg = &graph;
  added.i = workspace.tape.append(op, arguments, source);
  added.graph_id = workspace.graph_id();
  added.workspace = &workspace;
  added.epoch = workspace.tape.node(added.i).epoch;
  if (workspace.immediate) workspace.evaluate_newest();
  return added;
}

Expression add_indices(const char* name, ComputationGraph& graph, const Dim& dim,
                       Span<unsigned> indices, unsigned limit) {
  require(!indices.empty(), name, ": there are no indices; give at least one");
  check_in_range(name, indices, limit);
  return add_leaf<StoredOp>(name, graph, keep(graph, indices), dim, limit);
}

Expression add_indices(const char* name, ComputationGraph& graph, unsigned index, unsigned limit) {
  return add_indices(name, graph, Dim({1}), {&index, 1}, limit);
}

Expression add_indices(const char* name, ComputationGraph& graph, const unsigned* index,
                       unsigned limit) {
  require(index != nullptr, name, ": the pointer to the index is null");
  return add_leaf<BoundOp>(name, graph, index, Dim({1}), limit);
}

Expression add_indices(const char* name, ComputationGraph& graph,
                       const std::vector<unsigned>& indices, unsigned limit, IndexShape shape) {
  return add_indices(name, graph, dim_of_indices(indices.size(), shape), indices, limit);
}

Expression add_indices(const char* name, ComputationGraph& graph,
                       const std::vector<unsigned>* indices, unsigned limit, IndexShape shape) {
  require(indices != nullptr, name, ": the pointer to the indices is null");
  return shape == IndexShape::kList
             ? add_bound_indices<IndexShape::kList>(name, graph, indices, limit)
             : add_bound_indices<IndexShape::kPerExample>(name, graph, indices, limit);
}

Expression add_rows(const char* name, const LookupParameter& table, const Expression& indices,
                    bool trains) {
  LookupParameterStorage* storage = &table.get_storage();
  const Expression rows = add<LookupOp>(name, {indices}, storage, storage->id, trains);
  Tape& tape = rows.workspace->tape;
  if (tape.first_with(tape.op(rows.i)) >= rows.i) tape.remember(rows.i, table.p);
  return rows;
}

Expression with_batch(const char* name, const Expression& x, const Expression& like) {
  const bool repeats = dim_of(name, like).bd > 1 && dim_of(name, x).bd == 1;
  return repeats ? add<RepeatBatchOp>(name, {x, like}) : x;
}

}  // namespace dynet::detail
