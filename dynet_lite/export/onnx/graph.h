#pragma once

// Builds an ONNX graph, and keeps track of the shapes.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "dynet_lite/devices/util/function_ref.h"
#include "dynet_lite/devices/util/span.h"

namespace onnx {
class GraphProto;
}

namespace dynet::onnx_export {

using Ints = std::vector<int64_t>;

/// ONNX's own numbers for them.
enum class Type { kFloat = 1, kInt64 = 7, kBool = 9 };

/// A tensor, in row-major order. So its axes are those of a Dim in reverse, and its memory is the
/// same.
struct Value {
  int64_t size() const;

  std::string name;
  Ints shape;
  /// Whether it has one more axis in front, with an element for each example that the model is
  /// given.
  bool varies = false;
  Type type = Type::kFloat;
};

/// Thrown where an op cannot take an argument that varies.
struct NeedsFixedBatch {};

struct Attribute {
  const char* name;
  std::variant<int64_t, float, Ints, std::string> value;
};

class Graph {
 public:
  /// A graph within `outer` may read its values.
  explicit Graph(onnx::GraphProto& target, Graph* outer = nullptr);

  /// Adds a node whose result has that shape, and varies if any argument does. Its type is that of
  /// the first argument.
  Value add(const char* op, Span<Value> arguments, Ints shape, Span<Attribute> attributes = {});
  /// Adds a node whose arguments broadcast. Those that vary must have as many axes as any.
  Value map(const char* op, Span<Value> arguments);
  /// The k best along an axis, which counts from the end, and their positions.
  std::pair<Value, Value> top_k(const Value& x, int64_t axis, int64_t k, bool largest);
  /// Picks along such an axis, giving that shape. The indices and the other axes of x broadcast.
  Value gather(const Value& x, int64_t axis, const Value& indices, const Ints& shape);
  /// Adds each term to its place along such an axis of `extent` zeros. The indices broadcast.
  Value scatter(const Value& terms, int64_t axis, const Value& indices, int64_t extent);

  /// A constant. `name` is changed only if it is empty or taken.
  Value floats(Span<float> values, Ints shape, const std::string& name = "");
  Value ints(const Ints& values);
  Value ints(const Ints& values, Ints shape);
  Value number(float x) { return floats({x}, {}); }

  /// A seed for a random node, which looks unrelated to those of the others.
  float new_seed();

  Value cast(const Value& x, Type type);
  Value reshape(const Value& x, const Ints& shape);
  /// Axis i of the result is axis order[i] of the shape of x.
  Value transpose(const Value& x, const Ints& order);
  /// Broadcasts to a shape with as many axes, and to every example if `varies`.
  Value expand(const Value& x, const Ints& shape, bool varies);
  /// Elements `begin` to `end` along an axis of the shape.
  Value slice(const Value& x, size_t axis, int64_t begin, int64_t end);
  /// Joins values that have the same extents along the other axes of their shapes.
  Value concatenate(std::vector<Value> parts, size_t axis);
  /// Sums along axes of the shape, which are kept.
  Value sum(const Value& x, const Ints& axes);

  /// A name that no other value of the model has.
  std::string unique_name(const std::string& wanted = "");
  /// If it varies, its first axis is named "batch".
  void add_input(const Value& x);
  /// Makes a copy of x an output, with a name that is changed only if it is empty or taken.
  void add_output(const Value& x, const std::string& name = "");
  /// Adds a Loop, and returns its body for the caller to fill.
  onnx::GraphProto& add_loop(Span<Value> arguments, Span<Value> results);
  bool has_batch() const { return !batch.name.empty(); }

  /// The number of examples, as a vector of one element. Set it before anything is expanded.
  Value batch;

 private:
  Graph& root() { return outer_ != nullptr ? outer_->root() : *this; }

  onnx::GraphProto& target_;
  Graph* const outer_;
  // Of the root.
  std::set<std::string> names_;
  std::map<std::pair<Ints, Ints>, Value> known_ints_;
};

/// The bytes of a model. build() adds to its graph. Throws an OpFailure if it is too large.
std::string serialize_model(FunctionRef<void(Graph&)> build);

}  // namespace dynet::onnx_export
