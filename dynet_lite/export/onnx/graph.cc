// The only file that sees protobuf.

#include "dynet_lite/export/onnx/graph.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <climits>
#include <functional>
#include <numeric>

#include "dynet_lite/devices/util/error.h"

namespace dynet::onnx_export {
namespace {

constexpr int kOpset = 17;
/// The version of the format that came with that opset.
constexpr int kIrVersion = 8;

struct AttributeSetter {
  void operator()(int64_t number) const {
    target.set_type(onnx::AttributeProto::INT);
    target.set_i(number);
  }
  void operator()(float number) const {
    target.set_type(onnx::AttributeProto::FLOAT);
    target.set_f(number);
  }
  void operator()(const Ints& numbers) const {
    target.set_type(onnx::AttributeProto::INTS);
    for (const int64_t number : numbers) target.add_ints(number);
  }
  void operator()(const std::string& text) const {
    target.set_type(onnx::AttributeProto::STRING);
    target.set_s(text);
  }

  onnx::AttributeProto& target;
};

template <class T>
void add_initializer(onnx::GraphProto& graph, const Value& value, Span<T> elements) {
  onnx::TensorProto& tensor = *graph.add_initializer();
  tensor.set_name(value.name);
  tensor.set_data_type(static_cast<int>(value.type));
  for (const int64_t extent : value.shape) tensor.add_dims(extent);
  tensor.set_raw_data(elements.data(), elements.size() * sizeof(T));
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
  Value result{unique_name(), std::move(shape), false,
               arguments.empty() ? Type::kFloat : arguments[0].type};
  onnx::NodeProto& node = *target_.add_node();
  node.set_op_type(op);
  node.add_output(result.name);
  for (const Value& argument : arguments) {
    node.add_input(argument.name);
    result.varies = result.varies || argument.varies;
  }
  for (const Attribute& attribute : attributes) {
    onnx::AttributeProto& own = *node.add_attribute();
    own.set_name(attribute.name);
    std::visit(AttributeSetter{own}, attribute.value);
  }
  return result;
}

Value Graph::map(const char* op, Span<Value> arguments, Span<Attribute> attributes) {
  Ints shape;
  for (const Value& x : arguments) {
    if (x.shape.size() > shape.size())
      shape.insert(shape.begin(), x.shape.size() - shape.size(), 1);
    const size_t skipped = shape.size() - x.shape.size();
    for (size_t i = 0; i < x.shape.size(); ++i)
      shape[skipped + i] = std::max(shape[skipped + i], x.shape[i]);
  }
  return add(op, arguments, shape, attributes);
}

Value Graph::top_k(const Value& x, int64_t axis, int64_t k, bool largest, bool of_values) {
  Ints shape = x.shape;
  shape.end()[axis] = k;
  const Value values =
      add("TopK", {x, ints({k})}, shape, {{"axis", axis}, {"largest", int64_t{largest}}});
  const Value positions{unique_name(), shape, x.varies, Type::kInt64};
  target_.mutable_node()->rbegin()->add_output(positions.name);
  return of_values ? values : positions;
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
  const Value whole = gains_examples
                          ? add("Concat", {batch, ints(shape)}, {}, {{"axis", int64_t{0}}})
                          : ints(shape);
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

void Graph::declare(bool is_input, const Value& value, bool with_shape) {
  onnx::ValueInfoProto& port = is_input ? *target_.add_input() : *target_.add_output();
  port.set_name(value.name);
  auto& tensor = *port.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int>(value.type));
  if (!with_shape) return;
  onnx::TensorShapeProto& shape = *tensor.mutable_shape();
  if (value.varies) shape.add_dim()->set_dim_param("batch");
  for (const int64_t extent : value.shape) shape.add_dim()->set_dim_value(extent);
}

onnx::GraphProto& Graph::add_loop(Span<Value> arguments, Span<Value> results) {
  onnx::NodeProto& node = *target_.add_node();
  node.set_op_type("Loop");
  for (const Value& argument : arguments) node.add_input(argument.name);
  for (const Value& result : results) node.add_output(result.name);
  onnx::AttributeProto& body = *node.add_attribute();
  body.set_name("body");
  body.set_type(onnx::AttributeProto::GRAPH);
  return *body.mutable_g();
}

void Graph::rename(const Value& x, const std::string& name) {
  add("Identity", {x}, x.shape);
  target_.mutable_node()->rbegin()->set_output(0, name);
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
