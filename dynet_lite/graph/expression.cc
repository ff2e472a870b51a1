#include "dynet_lite/graph/expression.h"

#include "dynet_lite/graph/building.h"

namespace dynet {

Expression::Expression(ComputationGraph* graph, VariableIndex node) : pg(graph), i(node) {
  detail::require(graph != nullptr, "Expression: the pointer to the graph is null");
  workspace = &graph->workspace();
  detail::require(node < workspace->tape.size(), "Expression: node ", node,
                  " is out of range for a graph of ", workspace->tape.size(), " nodes");
  graph_id = workspace->graph_id();
  epoch = workspace->tape.node(node).epoch;
}

bool Expression::is_stale() const { return !detail::is_live(*this); }

const Tensor& Expression::value() const {
  return detail::graph_of(*this).incremental_forward(*this);
}

const Tensor& Expression::gradient() const { return detail::graph_of(*this).get_gradient(*this); }

const Dim& Expression::dim() const { return detail::op_of(*this).dim(); }

bool Expression::holds_indices() const {
  return detail::op_of(*this).type == detail::DType::kIndex;
}

Device* Expression::device() const { return detail::op_of(*this).shape->device; }

std::string Expression::get_device_name() const { return detail::op_of(*this).shape->device->name; }

}  // namespace dynet
