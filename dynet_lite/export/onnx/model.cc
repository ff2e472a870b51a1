#include "dynet_lite/export/onnx/model.h"

#include <numeric>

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

/// `varying` says which inputs have an example for each that the model is given, and `per_example`
/// which outputs.
std::string build_model(const FrozenGraph& frozen, const std::vector<bool>& varying,
                        const std::vector<bool>& per_example) {
  return serialize_model([&](Graph& graph) {
    const Tape& tape = frozen.tape;
    Converter converter(tape, graph);
    std::vector<std::string> output_names;
    output_names.reserve(frozen.outputs.size());
    for (size_t i = 0; i < frozen.outputs.size(); ++i)
      output_names.push_back(graph.unique_name(join("output", i)));
    for (size_t i = 0; i < frozen.inputs.size(); ++i) {
      const Shape& shape = *tape.op(frozen.inputs[i]).shape;
      const Value input{graph.unique_name(join("input", i)), public_shape(shape.dim, !varying[i]),
                        varying[i], shape.holds_floats() ? Type::kFloat : Type::kInt64};
      graph.declare(true, input);
      converter.values[frozen.inputs[i]] = reverse_axes(graph, input, !varying[i]);
      if (!varying[i] || !graph.batch.name.empty()) continue;
      graph.batch = {
          graph.add("Shape", {input}, {1}, {{"end", int64_t{1}}}).name, {1}, false, Type::kInt64};
    }
    for (NodeId node = 0; node < tape.size(); ++node) {
      const Op& op = tape.op(node);
      const bool has_elements = op.type == DType::kFloat || op.type == DType::kIndex;
      if (op.arity() == 0 && has_elements && converter.values[node].name.empty())
        converter.values[node] = add_constant(graph, frozen, node);
    }
    for (const NodeId draw : frozen.draws) {
      const auto& source = *static_cast<const DrawOp::Source*>(tape.node(draw).source);
      if (!source.keeps_key)
        converter.draws[draw] =
            std::make_shared<NoiseSource>(NoiseSource{source.draw.distribution});
    }
    converter.add_nodes(frozen.outputs);

    for (size_t i = 0; i < frozen.outputs.size(); ++i) {
      const Dim& dim = tape.op(frozen.outputs[i]).dim();
      Value output = converter.values[frozen.outputs[i]];
      if (per_example[i] && !output.varies && !graph.batch.name.empty())
        output = graph.expand(output, output.shape, true);
      if (output.varies && dim.bd > 1) throw NeedsFixedBatch();
      Ints stored = public_shape(dim, !output.varies);
      std::reverse(stored.begin() + (output.varies ? 0 : 1), stored.end());
      output = reverse_axes(graph, graph.reshape(output, stored), !output.varies);
      graph.rename(output, output_names[i]);
      output.name = output_names[i];
      graph.declare(false, output);
    }
  });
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
  unsigned batch = 1;
  for (const NodeId input : function.signature.inputs)
    batch = std::max(batch, function.tape.op(input).dim().bd);
  std::vector<bool> varying;
  bool is_regular = true;
  for (const NodeId input : function.signature.inputs) {
    const unsigned own = function.tape.op(input).dim().bd;
    varying.push_back(own == batch);
    is_regular = is_regular && (own == batch || own == 1);
  }
  std::vector<bool> per_example;
  per_example.reserve(function.signature.outputs.size());
  for (const NodeId output : function.signature.outputs)
    per_example.push_back(function.tape.op(output).dim().bd == batch);
  std::optional<FrozenGraph> single;
  try {
    if (is_regular) single.emplace(function, batch);
  } catch (const OpFailure&) {
    single.reset();  // Some op was built for its minibatch, or the error comes again below.
  }
  try {
    if (single && keeps_examples_apart(function.tape, *single, batch))
      return build_model(*single, varying, per_example);
  } catch (const NeedsFixedBatch&) {
    single.reset();
  }
  return build_model(FrozenGraph(function), std::vector<bool>(varying.size()), per_example);
}

}  // namespace dynet::onnx_export
