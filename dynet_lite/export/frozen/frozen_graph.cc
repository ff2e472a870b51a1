#include "dynet_lite/export/frozen/frozen_graph.h"

#include <algorithm>

#include "dynet_lite/devices/util/float_mode.h"
#include "dynet_lite/engine/scan_op.h"
#include "dynet_lite/nodes/selection.h"
#include "dynet_lite/nodes/statistics.h"
#include "dynet_lite/nodes/transfer.h"

namespace dynet::detail {

FrozenGraph::FrozenGraph(const Subgraph& source, unsigned dropped) {
  const FloatModeScope mode;
  const std::vector<NodeId>& given = source.signature.inputs;
  for (NodeId node = 0; node < source.tape.size() - source.signature.outputs.size(); ++node) {
    const Op& op = source.tape.op(node);
    const char* function = source.tape.node(node).function;
    Shape shape = *op.shape;
    if (shape.dim.bd == dropped) shape.dim.bd = 1;
    copies.push_back(in_op(function, [&] {
      if (std::ranges::count(given, node) > 0) return add_stored(shape, nullptr, function);
      return op.arity() == 0 ? add_leaf(source.tape, node, shape.dim) : add_node(source.tape, node);
    }));
  }
  for (const NodeId input : given) inputs.push_back(copies[input]);
  for (const NodeId output : source.signature.outputs) outputs.push_back(copies[output]);
}

NodeId FrozenGraph::add_stored(const Shape& shape, const float* values, const char* function) {
  Shape on_host = shape;
  on_host.device = &host_device();
  const NodeId leaf = tape.append_zeros(on_host, function);
  if (values != nullptr)
    copy_between(host_device(), memory_of(leaf), *shape.device, values, shape.dim.size());
  return leaf;
}

NodeId FrozenGraph::add_parameter(const ParameterStorageBase& parameter) {
  for (const auto& [leaf, known] : parameters) {
    if (known == &parameter) return leaf;
  }
  const Shape shape{parameter.whole_dim(), 0, DType::kFloat, 0, false, parameter.device};
  const NodeId leaf = add_stored(shape, parameter.whole_values().v, "parameter");
  float* values = memory_of(leaf);
  if (parameter.pending_decay != 1)
    scale(host_device(), values, parameter.pending_decay, values, parameter.size());
  parameters[leaf] = &parameter;
  return leaf;
}

NodeId FrozenGraph::add_leaf(const Tape& source, NodeId node, const Dim& dim) {
  const auto& op = source.op(node).as<LeafOp>();
  const char* function = source.node(node).function;
  if (op.is_parameter()) return add_parameter(*op.parameter);
  if (op.type == DType::kShape) return tape.append_new<ShapeOp>({}, function, dim, &host_device());
  if (op.type == DType::kDraw) return draws.emplace_back(tape.append_copy(source, node, {}));
  if (op.type == DType::kScalar) return tape.append_copy(source, node, {});
  Arena memory(*op.device);
  Shape shape = *op.shape;
  if (op.is<ConstantOp>()) shape.dim = dim;
  return add_stored(shape, op.load({source.node(node).source, *op.device, memory, nullptr}),
                    function);
}

NodeId FrozenGraph::add_node(const Tape& source, NodeId node) {
  const Op& op = source.op(node);
  const char* function = source.node(node).function;
  std::vector<NodeId> arguments;
  for (const NodeId argument : source.arguments(node)) arguments.push_back(copies[argument]);
  check(
      !op.is<RunningMeanOp>(),
      "it updates its running statistics; call set_training(false) before you build the function");
  if (op.is<ReadStatisticOp>()) return add_parameter(*op.parameter);
  if (op.is<LookupOp>()) {
    const NodeId table = add_parameter(*op.parameter);
    return tape.append_new<TableRowsOp>({table, arguments[0]}, function, NodeIdentity{table});
  }
  if (op.is<TransferOp>()) return arguments[0];
  if (op.is<ToFloatOp>()) return tape.append_new<ToFloatOp>(arguments, function, &host_device());
  const auto* loop = dynamic_cast<const ScanOp*>(&op);
  check(loop == nullptr || loop->routine.body.tape.is_on_host(loop->routine.body.tape.size()),
        "its body is for a GPU; load the model on the CPU to export it");
  return tape.append_copy(source, node, arguments);
}

}  // namespace dynet::detail
