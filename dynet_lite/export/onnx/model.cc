#include "dynet_lite/export/onnx/model.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "dynet_lite/export/onnx/converter.h"
#include "dynet_lite/params/formats/printable.h"

namespace dynet::onnx_export {
namespace {

/// A value as users see it: its axes in the order of its Dim, after the minibatch if that is shown.
Ints public_shape(const Dim& dim, bool shows_batch) {
  Ints shape(dim.d, dim.d + dim.nd);
  if (shows_batch) shape.insert(shape.begin(), dim.bd);
  return shape;
}

/// Reverses all axes of the shape but a minibatch in front.
Value reverse_axes(Graph& graph, const Value& x, bool shows_batch) {
  Ints order(x.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::reverse(order.begin() + (shows_batch ? 1 : 0), order.end());
  return graph.transpose(x, order);
}

/// A parameter keeps its name, and its element [i, j] is that of the Dim.
Value add_constant(Graph& graph, const FrozenGraph& frozen, NodeId leaf) {
  const Op& op = frozen.tape.op(leaf);
  const void* source = frozen.tape.node(leaf).source;
  if (op.type == DType::kIndex) {
    const auto* indices = static_cast<const uint32_t*>(source);
    return graph.ints(Ints(indices, indices + op.size()));
  }
  const Span values(static_cast<const float*>(source), op.size());
  const auto parameter = frozen.parameters.find(leaf);
  if (parameter == frozen.parameters.end()) return graph.floats(values, {op.dim().size()});
  const Dim& dim = op.dim();
  std::vector<float> by_rows(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    size_t place = i / dim.batch_size();
    for (size_t axis = 0, rest = i; axis < dim.nd; rest /= dim[axis++])
      place = place * dim[axis] + rest % dim[axis];
    by_rows[place] = values[i];
  }
  const Value stored =
      graph.floats(by_rows, public_shape(dim, dim.bd > 1), printable(parameter->second->name));
  return reverse_axes(graph, stored, dim.bd > 1);
}

unsigned minibatch_of(const Subgraph& function, NodeId node) {
  return function.tape.op(node).dim().bd;
}

/// Adds the frozen copy of a function. Where that had a minibatch of the size `batch`, the model
/// has an example for each that it is given. A `batch` of 0 fixes every size.
void add_function(Graph& graph, const Subgraph& function, const FrozenGraph& frozen,
                  unsigned batch) {
  const Tape& tape = frozen.tape;
  Converter converter(tape, graph);
  for (size_t i = 0; i < frozen.inputs.size(); ++i) {
    const Shape& shape = *tape.op(frozen.inputs[i]).shape;
    const bool varies = minibatch_of(function, function.signature.inputs[i]) == batch;
    const Value input{graph.unique_name(join("input", i)), public_shape(shape.dim, !varies), varies,
                      shape.holds_floats() ? Type::kFloat : Type::kInt64};
    graph.add_input(input);
    converter.values[frozen.inputs[i]] = reverse_axes(graph, input, !varies);
    if (varies && !graph.has_batch())
      graph.batch = {graph.add("Shape", {input}, {1}, {{"end", 1}}).name, {1}, false, Type::kInt64};
  }
  for (NodeId node = 0; node < tape.size(); ++node) {
    const Op& op = tape.op(node);
    const bool has_elements = op.type == DType::kFloat || op.type == DType::kIndex;
    if (op.arity() == 0 && has_elements && converter.values[node].name.empty())
      converter.values[node] = add_constant(graph, frozen, node);
  }
  for (const NodeId node : frozen.draws) {
    const auto& [draw, keeps_key] = frozen.source_of(node);
    if (!keeps_key)
      converter.draws[node] = std::make_shared<NoiseSource>(NoiseSource{draw.distribution});
  }
  converter.add_nodes(frozen.outputs);

  for (size_t i = 0; i < frozen.outputs.size(); ++i) {
    const Dim& dim = tape.op(frozen.outputs[i]).dim();
    const bool is_per_example = minibatch_of(function, function.signature.outputs[i]) == batch;
    Value output = converter.values[frozen.outputs[i]];
    if (is_per_example && graph.has_batch()) output = graph.expand(output, output.shape, true);
    if (output.varies && dim.bd > 1) throw NeedsFixedBatch();
    Ints stored = public_shape(dim, !output.varies);
    std::reverse(stored.begin() + (output.varies ? 0 : 1), stored.end());
    output = reverse_axes(graph, graph.reshape(output, stored), !output.varies);
    graph.add_output(output, join("output", i));
  }
}

/// Whether each node over a leaf that lost its minibatch has lost the same one, so that no example
/// can have depended on another.
bool keeps_examples_apart(const Tape& source, const FrozenGraph& single, unsigned batch) {
  std::vector<bool> varies(single.copies.size());
  for (NodeId node = 0; node < varies.size(); ++node) {
    const Dim& dim = source.op(node).dim();
    const Dim& now = single.tape.op(single.copies[node]).dim();
    varies[node] = now != dim;
    for (const NodeId argument : source.arguments(node))
      varies[node] = varies[node] || varies[argument];
    if (varies[node] && (dim.bd != batch || now != dim.single_batch())) return false;
  }
  return true;
}

}  // namespace

std::string model_of(const Subgraph& function) {
  const std::vector<NodeId>& inputs = function.signature.inputs;
  unsigned batch = 1;
  for (const NodeId input : inputs) batch = std::max(batch, minibatch_of(function, input));
  const bool is_regular = std::ranges::all_of(inputs, [&](NodeId input) {
    return minibatch_of(function, input) == batch || minibatch_of(function, input) == 1;
  });
  std::optional<FrozenGraph> single;
  try {
    if (is_regular) single.emplace(function, batch);
  } catch (const OpFailure&) {
    single.reset();  // Some op was built for its minibatch, or the error comes again below.
  }
  try {
    if (single && keeps_examples_apart(function.tape, *single, batch))
      return serialize_model([&](Graph& graph) { add_function(graph, function, *single, batch); });
  } catch (const NeedsFixedBatch&) {
    single.reset();
  }
  const FrozenGraph fixed(function);
  return serialize_model([&](Graph& graph) { add_function(graph, function, fixed, 0); });
}

}  // namespace dynet::onnx_export
