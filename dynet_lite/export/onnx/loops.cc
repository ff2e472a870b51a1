// A scan as ONNX's Loop.

#include <algorithm>

#include "dynet_lite/export/onnx/converter.h"

namespace dynet::onnx_export {

Value Converter::convert(const StepDrawOp& /*op*/) {
  const std::shared_ptr<NoiseSource>& source = draws[tape_.arguments(node_)[0]];
  if (source == nullptr) return {};
  check(
      !std::exchange(source->is_stepped, true),
      "ONNX cannot draw a scan's noise again for its derivative; pass the samples in as an input");
  draws[node_] = std::make_shared<NoiseSource>(NoiseSource{source->distribution});
  return {};
}

Value Converter::convert(const ScanOp& op) {
  const Body& body = op.routine.body;
  const auto [steps, states, is_reversed, stops, is_rerun] = op.routine.recurrence;
  const bool varies =
      graph_.has_batch() && std::ranges::any_of(tape_.arguments(node_), [&](NodeId i) {
        return values[i].varies || tape_.op(i).type == DType::kDraw;
      });
  const auto flat = [&](Graph& graph, const Value& value) {
    return graph.expand(graph.reshape(value, {value.size()}), {value.size()}, varies);
  };
  const Value yes = graph_.cast(graph_.number(1), Type::kBool);
  std::vector<Value> arguments = {graph_.ints({steps}, {}), yes};
  for (size_t i = 0; i < states; ++i) arguments.push_back(flat(graph_, x(i)));
  std::vector<Value> results;
  results.reserve(body.results.size());
  for (const NodeId result : body.results)
    results.push_back({graph_.unique_name(), {body.tape.op(result).dim().size()}, varies});

  Graph inner(graph_.add_loop(arguments, results), &graph_);
  Converter converter(body.tape, inner);
  for (Value& argument : arguments) {
    argument.name = inner.unique_name();
    inner.add_input(argument);
  }
  converter.values[0] =
      is_reversed ? inner.map("Sub", {inner.ints({steps - 1}, {}), arguments[0]}) : arguments[0];
  for (NodeId i = 0; i < op.arity(); ++i) {
    converter.values[1 + i] = i < states ? arguments[2 + i] : x(i);
    converter.draws[1 + i] = draws[tape_.arguments(node_)[i]];
  }
  converter.add_nodes(body.results);

  // A Loop that ended early would have shorter outputs.
  Value goes_on = yes;
  if (stops && body.results.size() == states) {
    const Value flag =
        inner.add("ReduceMax", {converter.values[body.results.back()]}, {}, {{"keepdims", 0}});
    goes_on = inner.cast({flag.name, {}}, Type::kBool);
  }
  inner.add_output(goes_on);
  for (const NodeId result : body.results) inner.add_output(flat(inner, converter.values[result]));

  // A stack is [steps, examples, minibatch, elements], and the steps belong after the minibatch.
  for (size_t i = states; i < results.size(); ++i) {
    const Dim& dim = body.tape.op(body.results[i]).dim();
    const int64_t size = int64_t{steps} * dim.size();
    Value stack =
        graph_.add("Reshape", {results[i], graph_.ints({steps, -1, dim.batch_size()})}, {});
    if (is_reversed) {
      const Value back = graph_.ints({-1});
      stack =
          graph_.add("Slice", {stack, back, graph_.ints({INT64_MIN}), graph_.ints({0}), back}, {});
    }
    stack = graph_.add("Transpose", {stack}, {}, {{"perm", Ints{1, 0, 2}}});
    results[i] = graph_.reshape(stack, {size});
  }
  return graph_.concatenate(results, 0);
}

}  // namespace dynet::onnx_export
