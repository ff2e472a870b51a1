#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/util/function_ref.h"
#include "dynet_lite/engine/op_table.h"

namespace dynet::detail {

using NodeId = uint32_t;

/// The nodes of a graph in the order in which they were added, as flat arrays that keep their
/// capacity from graph to graph. It holds no values.
class Tape {
 public:
  struct Node {
    uint32_t first_argument;
    /// How many arguments of later nodes it is.
    uint32_t uses;
    /// The longest path from a leaf.
    uint32_t depth;
    /// Tells the node from one that took its place after a revert.
    uint32_t epoch;
    /// See Load::source.
    const void* source;
    /// The function that the user called to add it, for errors and reports.
    const char* function;
  };
  /// Gives the op that a leaf should have for what its source holds now.
  using LeafUpdate = const Op& (*)(OpTable&, const Op& leaf, const void* source);

  struct Mark {
    NodeId nodes = 0;
    Arena::Mark data;
  };

  NodeId size() const { return size_; }
  const Op& op(NodeId node) const { return *ops_[node]; }
  const Node& node(NodeId node) const { return nodes_[node]; }
  Span<NodeId> arguments(NodeId node) const {
    return {arguments_.data() + nodes_[node].first_argument, ops_[node]->arity()};
  }
  /// With `structure_arguments`, all that a plan for the first `end` nodes depends on.
  Span<const Op*> structure_ops(NodeId end) const { return {ops_.data(), end}; }
  Span<NodeId> structure_arguments(NodeId end) const {
    return {arguments_.data(), end < size() ? nodes_[end].first_argument : argument_count_};
  }
  /// The node whose memory holds this one's value: itself, unless it is a view.
  NodeId viewed(NodeId node) const {
    while (op(node).kind == Op::Kind::kView) node = arguments(node)[0];
    return node;
  }
  /// Whether the nodes before `end` all lie on the CPU.
  bool is_on_host(NodeId end) const;
  /// "tanh(v6)", given the names of its arguments.
  std::string as_string(NodeId node, Span<std::string> names) const;
  /// "v7 = tanh(v6)". A scalar argument shows its value.
  std::string describe(NodeId node) const;

  /// Makes room for the next node, and says where to list its arguments and their shapes.
  std::pair<NodeId*, const Shape**> prepare(size_t arity) {
    if (size_ == nodes_.size() || argument_count_ + arity > arguments_.size() ||
        arity > shapes_.size())
      make_room(arity);
    return {arguments_.data() + argument_count_, shapes_.data()};
  }
  /// Adds the node that has been prepared.
  NodeId append(const Op& op, const void* source, const char* function);
  /// Adds a node of an op with these settings, for code that has no graph.
  template <class OpType, class... Settings>
  NodeId append_new(Span<NodeId> arguments, const char* function, Settings... settings) {
    const Recipe<OpType, Settings...> recipe(settings...);
    return append(table.find(recipe.words(), prepare_on(arguments)), nullptr, function);
  }
  /// Adds a leaf of that shape, whose value is zeros that the tape holds.
  NodeId append_zeros(const Shape& shape, const char* function);
  /// Adds a node like one of another tape, on arguments of this one. A leaf gets its own copy of
  /// the data that the other tape holds.
  NodeId append_copy(const Tape& source, NodeId node, Span<NodeId> arguments);
  /// Adds a view of a node, which keeps that from being fused or freed.
  NodeId append_view(NodeId node, const char* function);
  /// Makes some of the nodes from `first` on stale, and turns them into leaves without a value. No
  /// other node may read one.
  void blank_out(NodeId first, FunctionRef<bool(NodeId)> is_gone);
  /// Attributes the nodes from `first` on to a function.
  void attribute(NodeId first, const char* function) {
    for (NodeId node = first; node < size_; ++node) nodes_[node].function = function;
  }
  /// The first node with that op, or `size()` if there is none.
  NodeId first_with(const Op& op) const;
  /// Records `node` as the first with its op, and keeps `owner` alive for as long as it.
  void remember(NodeId node, std::shared_ptr<const void> owner);
  /// Keeps alive all that another tape does. Call it while this one is empty.
  void share_owners(const Tape& other) {
    for (const Owned& owned : other.owned_) owned_.push_back({0, owned.owner});
  }
  /// Has `update_shapes` ask a leaf for its shape.
  void watch(NodeId leaf, LeafUpdate update) { watched_.push_back({leaf, update}); }
  bool watches_any() const { return !watched_.empty(); }
  bool is_watched(NodeId node) const {
    return std::ranges::binary_search(watched_, node, {}, &Watched::leaf);
  }
  /// Follows the watched leaves from `begin` to `end` to their present shapes. If some op refuses
  /// its new arguments, this throws and changes nothing.
  void update_shapes(NodeId begin, NodeId end);

  Mark mark() const { return {size(), data.mark()}; }
  void revert(const Mark& mark);
  /// Whether no node has an op that the table made after the mark.
  bool predates(const OpTable::Mark& mark) const;
  /// The most nodes and arguments that it has held together since the last call.
  size_t take_peak() { return std::max<size_t>(std::exchange(peak_, 0), size_ + argument_count_); }
  /// Frees all that an empty tape keeps for later graphs.
  void release_memory();

  OpTable table;
  /// Host memory for what nodes take by value.
  Arena data{host_device()};

 private:
  struct Watched {
    NodeId leaf;
    LeafUpdate update;
  };
  struct Owned {
    NodeId node;
    std::shared_ptr<const void> owner;
  };

  void make_room(size_t arguments);
  /// Prepares a node on these arguments, and returns their shapes.
  Span<const Shape*> prepare_on(Span<NodeId> arguments);

  /// These only grow, so that adding a node checks for room once and a revert frees nothing.
  std::vector<const Op*> ops_;
  std::vector<Node> nodes_;
  std::vector<NodeId> arguments_;
  NodeId size_ = 0;
  uint32_t argument_count_ = 0;
  uint32_t epoch_ = 0;
  size_t peak_ = 0;
  std::vector<Watched> watched_;
  std::vector<Owned> owned_;
  /// By Op::id. An entry counts only if that node has the op.
  std::vector<NodeId> first_with_;
  std::vector<const Op*> updated_ops_;
  std::vector<const Shape*> shapes_;
};

/// An op that points to something which its tape keeps alive, so that its recipe cannot copy it.
class OwningOp : public Op {
 public:
  /// Adds the node that another tape has prepared, with an op like this one.
  virtual NodeId append_twin(Tape& tape, Span<const Shape*> shapes, const char* function) const = 0;
};

}  // namespace dynet::detail
