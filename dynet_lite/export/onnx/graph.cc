// The only file that sees protobuf.

#include "dynet_lite/export/onnx/graph.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <climits>
#include <functional>
#include <numeric>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/keyed_word.h"

namespace dynet::onnx_export {
namespace {

constexpr int kOpset = 17;
/// The version of the format that came with that opset.
constexpr int kIrVersion = 8;

onnx::NodeProto& add_node(onnx::GraphProto& graph, const char* op, Span<Value> arguments,
                          Span<Value> results, Span<Attribute> attributes = {}) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(op);
  for (const Value& argument : arguments) node.add_input(argument.name);
  for (const Value& result : results) node.add_output(result.name);
  for (const auto& [name, value] : attributes) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    if (const auto* number = std::get_if<int64_t>(&value)) {
      attribute.set_type(onnx::AttributeProto::INT);
      attribute.set_i(*number);
    } else if (const auto* real = std::get_if<float>(&value)) {
      attribute.set_type(onnx::AttributeProto::FLOAT);
      attribute.set_f(*real);
    } else if (const auto* numbers = std::get_if<Ints>(&value)) {
      attribute.set_type(onnx::AttributeProto::INTS);
      attribute.mutable_ints()->Add(numbers->begin(), numbers->end());
    } else {
      attribute.set_type(onnx::AttributeProto::STRING);
      attribute.set_s(std::get<std::string>(value));
    }
  }
  return node;
}

void describe(onnx::ValueInfoProto& port, const Value& value) {
  port.set_name(value.name);
  auto& tensor = *port.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int>(value.type));
  onnx::TensorShapeProto& shape = *tensor.mutable_shape();
  if (value.varies) shape.add_dim()->set_dim_param("batch");
  for (const int64_t extent : value.shape) shape.add_dim()->set_dim_value(extent);
}

template <class T>
void add_initializer(onnx::GraphProto& graph, const Value& value, Span<T> elements) {
  onnx::TensorProto& tensor = *graph.add_initializer();
  tensor.set_name(value.name);
  tensor.set_data_type(static_cast<int>(value.type));
  for (const int64_t extent : value.shape) tensor.add_dims(extent);
  tensor.set_raw_data(elements.data(), elements.size() * sizeof(T));
}

/// The shape with another extent along an axis, which counts from the end.
Ints resized(Ints shape, int64_t axis, int64_t extent) {
  shape.end()[axis] = extent;
  return shape;
}

/// An axis of a value's shape, counted from the end, which is right whether it varies or not.
int64_t from_end(const Value& x, int64_t axis) { return axis - std::ssize(x.shape); }

}  // namespace

int64_t Value::size() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

Graph::Graph(onnx::GraphProto& target, Graph* outer) : target_(target), outer_(outer) {
  target.set_name(unique_name(outer == nullptr ? "dynet_lite" : "body"));
  if (outer != nullptr) batch = outer->batch;
}

std::string Graph::unique_name(const std::string& wanted) {
  std::set<std::string>& names = root().names_;
  std::string name = wanted.empty() ? detail::join('v', names.size()) : wanted;
  for (size_t n = names.size(); names.contains(name); ++n) name = detail::join(wanted, '_', n);
  return *names.insert(name).first;
}

Value Graph::add(const char* op, Span<Value> arguments, Ints shape, Span<Attribute> attributes) {
  Value result{unique_name(), std::move(shape), std::ranges::any_of(arguments, &Value::varies),
               arguments[0].type};
  add_node(target_, op, arguments, {result}, attributes);
  return result;
}

Value Graph::map(const char* op, Span<Value> arguments) {
  Ints shape;
  for (const Value& x : arguments) {
    if (x.shape.size() > shape.size())
      shape.insert(shape.begin(), x.shape.size() - shape.size(), 1);
    const size_t skipped = shape.size() - x.shape.size();
    for (size_t i = 0; i < x.shape.size(); ++i)
      shape[skipped + i] = std::max(shape[skipped + i], x.shape[i]);
  }
  return add(op, arguments, shape);
}

std::pair<Value, Value> Graph::top_k(const Value& x, int64_t axis, int64_t k, bool largest) {
  const Value best{unique_name(), resized(x.shape, axis, k), x.varies, x.type};
  const Value positions{unique_name(), best.shape, x.varies, Type::kInt64};
  add_node(target_, "TopK", {x, ints({k})}, {best, positions},
           {{"axis", axis}, {"largest", largest}});
  return {best, positions};
}

Value Graph::gather(const Value& x, int64_t axis, const Value& indices, const Ints& shape) {
  const bool varies = x.varies || indices.varies;
  const Value all = expand(x, resized(shape, axis, x.shape.end()[axis]), varies);
  return add("GatherElements", {all, expand(indices, shape, varies)}, shape, {{"axis", axis}});
}

Value Graph::scatter(const Value& terms, int64_t axis, const Value& indices, int64_t extent) {
  const bool varies = terms.varies || indices.varies;
  const Value zeros = expand(number(0), resized(terms.shape, axis, extent), varies);
  return add("ScatterElements",
             {zeros, expand(indices, terms.shape, varies), expand(terms, terms.shape, varies)},
             zeros.shape, {{"axis", axis}, {"reduction", "add"}});
}

Value Graph::floats(Span<float> values, Ints shape, const std::string& name) {
  Value constant{unique_name(name), std::move(shape)};
  add_initializer(root().target_, constant, values);
  return constant;
}

Value Graph::ints(const Ints& values) { return ints(values, {std::ssize(values)}); }

Value Graph::ints(const Ints& values, Ints shape) {
  Value& constant = root().known_ints_[{values, shape}];
  if (!constant.name.empty()) return constant;
  constant = {unique_name(), std::move(shape), false, Type::kInt64};
  add_initializer<int64_t>(root().target_, constant, values);
  return constant;
}

float Graph::new_seed() { return detail::keyed_word(0, root().names_.size()) >> 40; }

Value Graph::cast(const Value& x, Type type) {
  Value result = add("Cast", {x}, x.shape, {{"to", static_cast<int64_t>(type)}});
  result.type = type;
  return result;
}

Value Graph::reshape(const Value& x, const Ints& shape) {
  if (x.shape == shape) return x;
  Ints whole = shape;
  if (x.varies) whole.insert(whole.begin(), -1);
  return add("Reshape", {x, ints(whole)}, shape);
}

Value Graph::transpose(const Value& x, const Ints& order) {
  Ints shape;
  Ints moved;
  Ints whole(x.varies ? 1 : 0);
  for (const int64_t axis : order) {
    shape.push_back(x.shape[axis]);
    whole.push_back(axis + (x.varies ? 1 : 0));
    if (shape.back() > 1) moved.push_back(axis);
  }
  if (std::ranges::is_sorted(moved)) return reshape(x, shape);
  return add("Transpose", {x}, shape, {{"perm", whole}});
}

Value Graph::expand(const Value& x, const Ints& shape, bool varies) {
  const bool gains_examples = varies && !x.varies;
  if (x.shape == shape && !gains_examples) return x;
  const Value whole =
      gains_examples ? add("Concat", {batch, ints(shape)}, {}, {{"axis", 0}}) : ints(shape);
  Value result = add("Expand", {x, whole}, shape);
  result.varies = varies || x.varies;
  return result;
}

Value Graph::slice(const Value& x, size_t axis, int64_t begin, int64_t end) {
  if (end - begin == x.shape[axis]) return x;
  Ints shape = x.shape;
  shape[axis] = end - begin;
  return add("Slice", {x, ints({begin}), ints({end}), ints({from_end(x, axis)})}, shape);
}

Value Graph::concatenate(std::vector<Value> parts, size_t axis) {
  if (parts.size() == 1) return parts[0];
  const bool varies = std::ranges::any_of(parts, &Value::varies);
  Ints shape = parts[0].shape;
  shape[axis] = 0;
  for (Value& part : parts) {
    shape[axis] += part.shape[axis];
    part = expand(part, part.shape, varies);
  }
  return add("Concat", parts, shape, {{"axis", from_end(parts[0], axis)}});
}

Value Graph::sum(const Value& x, const Ints& axes) {
  if (axes.empty()) return x;
  Ints shape = x.shape;
  Ints listed;
  for (const int64_t axis : axes) {
    shape[axis] = 1;
    listed.push_back(from_end(x, axis));
  }
  return add("ReduceSum", {x, ints(listed)}, shape);
}

void Graph::add_input(const Value& x) { describe(*target_.add_input(), x); }

void Graph::add_output(const Value& x, const std::string& name) {
  const Value output{unique_name(name), x.shape, x.varies, x.type};
  add_node(target_, "Identity", {x}, {output});
  describe(*target_.add_output(), output);
}

onnx::GraphProto& Graph::add_loop(Span<Value> arguments, Span<Value> results) {
  onnx::AttributeProto& body = *add_node(target_, "Loop", arguments, results).add_attribute();
  body.set_name("body");
  body.set_type(onnx::AttributeProto::GRAPH);
  return *body.mutable_g();
}

std::string serialize_model(FunctionRef<void(Graph&)> build) {
  onnx::ModelProto model;
  model.set_ir_version(kIrVersion);
  model.set_producer_name("dynet_lite");
  model.add_opset_import()->set_version(kOpset);
  Graph graph(*model.mutable_graph());
  build(graph);
  detail::check(model.ByteSizeLong() <= INT_MAX, "the model has ", model.ByteSizeLong(),
                " bytes, and an ONNX file holds 2 GiB; export a smaller part");
  return model.SerializeAsString();
}

}  // namespace dynet::onnx_export
