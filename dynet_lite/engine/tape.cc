#include "dynet_lite/engine/tape.h"

#include <algorithm>

#include "dynet_lite/nodes/leaves.h"
#include "dynet_lite/nodes/rearrange.h"

namespace dynet::detail {

bool Tape::is_on_host(NodeId end) const {
  return std::ranges::all_of(structure_ops(end),
                             [](const Op* op) { return op->shape->device == &host_device(); });
}

std::string Tape::as_string(NodeId node, Span<std::string> names) const {
  return op(node).as_string(nodes_[node].function, names);
}

std::string Tape::describe(NodeId node) const {
  std::vector<std::string> names;
  for (const NodeId argument : arguments(node)) {
    const bool is_scalar = op(argument).type == DType::kScalar;
    names.push_back(is_scalar ? join(*static_cast<const float*>(nodes_[argument].source))
                              : join('v', argument));
  }
  return join('v', node, " = ", as_string(node, names));
}

[[gnu::noinline]] void Tape::make_room(size_t arguments) {
  ops_.resize(std::max(ops_.size(), 2 * (size_t{size_} + 1)));
  nodes_.resize(ops_.size());
  arguments_.resize(std::max(arguments_.size(), 2 * (argument_count_ + arguments)));
  shapes_.resize(std::max(shapes_.size(), 2 * arguments));
}

NodeId Tape::append(const Op& op, const void* source, const char* function) {
  const Span<NodeId> arguments(arguments_.data() + argument_count_, op.arity());
  Node* const nodes = nodes_.data();
  uint32_t depth = 0;
  for (const NodeId argument : arguments) {
    ++nodes[argument].uses;
    depth = std::max(depth, nodes[argument].depth + 1);
  }
  nodes[size_] = {argument_count_, 0, depth, epoch_, source, function};
  ops_[size_] = &op;
  argument_count_ += static_cast<uint32_t>(arguments.size());
  return size_++;
}

Span<const Shape*> Tape::prepare_on(Span<NodeId> arguments) {
  const auto [listed, shapes] = prepare(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    listed[i] = arguments[i];
    shapes[i] = op(arguments[i]).shape;
  }
  return {shapes, arguments.size()};
}

NodeId Tape::append_zeros(const Shape& shape, const char* function) {
  const Op& leaf = shape.holds_floats() ? table.find_leaf<StoredOp>(shape.dim, shape.device)
                                        : table.find_leaf<StoredOp>(shape.dim, shape.index_limit);
  float* zeros = data.floats(leaf.size());
  std::fill_n(zeros, leaf.size(), 0.F);
  prepare(0);
  return append(leaf, zeros, function);
}

NodeId Tape::append_copy(const Tape& source, NodeId node, Span<NodeId> arguments) {
  const Op& original = source.op(node);
  const char* function = source.node(node).function;
  const void* held = source.node(node).source;
  const size_t bytes = original.arity() == 0 ? original.as<LeafOp>().traits().held_bytes : 0;
  if (bytes > 0) held = data.copy_of(Span(static_cast<const std::byte*>(held), bytes));
  const Span<const Shape*> shapes = prepare_on(arguments);
  if (const auto* owning = dynamic_cast<const OwningOp*>(&original))
    return owning->append_twin(*this, shapes, function);
  return append(table.find(source.table.recipe_of(original), shapes), held, function);
}

NodeId Tape::append_view(NodeId node, const char* function) {
  return append_new<ReshapeOp>({node}, function, op(node).dim());
}

void Tape::blank_out(NodeId first, FunctionRef<bool(NodeId)> is_gone) {
  const Op& blank = table.find_leaf<ShapeOp>(Dim({1}), &host_device());
  argument_count_ = nodes_[first].first_argument;
  for (NodeId node = first; node < size_; ++node) {
    const Span<NodeId> own = arguments(node);
    nodes_[node].first_argument = argument_count_;
    if (!is_gone(node)) {
      for (const NodeId argument : own) arguments_[argument_count_++] = argument;
      continue;
    }
    for (const NodeId argument : own) --nodes_[argument].uses;
    ops_[node] = &blank;
    --nodes_[node].epoch;
  }
  std::erase_if(watched_, [&](const Watched& entry) { return is_gone(entry.leaf); });
}

NodeId Tape::first_with(const Op& op) const {
  const NodeId node = op.id < first_with_.size() ? first_with_[op.id] : size();
  return node < size() && ops_[node] == &op ? node : size();
}

void Tape::remember(NodeId node, std::shared_ptr<const void> owner) {
  if (first_with_.size() <= op(node).id) first_with_.resize(2 * table.size());
  first_with_[op(node).id] = node;
  if (owner) owned_.push_back({node, std::move(owner)});
}

void Tape::update_shapes(NodeId begin, NodeId end) {
  auto watched = std::partition_point(watched_.begin(), watched_.end(),
                                      [&](const Watched& entry) { return entry.leaf < begin; });
  updated_ops_.clear();
  for (; watched != watched_.end() && watched->leaf < end; ++watched) {
    const Node& leaf = nodes_[watched->leaf];
    const Op* now = in_op(leaf.function,
                          [&] { return &watched->update(table, op(watched->leaf), leaf.source); });
    if (now == ops_[watched->leaf]) continue;
    if (updated_ops_.empty()) updated_ops_.assign(ops_.begin(), ops_.begin() + size_);
    updated_ops_[watched->leaf] = now;
  }
  if (updated_ops_.empty()) return;
  for (NodeId node = begin; node < size(); ++node) {
    const Span<NodeId> inputs = arguments(node);
    for (size_t i = 0; i < inputs.size(); ++i) shapes_[i] = updated_ops_[inputs[i]]->shape;
    updated_ops_[node] = in_op(nodes_[node].function, [&] {
      return &table.find(table.recipe_of(*updated_ops_[node]), {shapes_.data(), inputs.size()});
    });
  }
  std::ranges::copy(updated_ops_, ops_.begin());
}

void Tape::revert(const Mark& mark) {
  peak_ = take_peak();
  const auto kept_arguments = static_cast<uint32_t>(structure_arguments(mark.nodes).size());
  if (mark.nodes > 0) {
    for (size_t i = kept_arguments; i < argument_count_; ++i) --nodes_[arguments_[i]].uses;
  }
  argument_count_ = kept_arguments;
  size_ = mark.nodes;
  while (!watched_.empty() && watched_.back().leaf >= mark.nodes) watched_.pop_back();
  while (!owned_.empty() && owned_.back().node >= mark.nodes) owned_.pop_back();
  data.rewind(mark.data);
  ++epoch_;
}

bool Tape::predates(const OpTable::Mark& mark) const {
  // Only update_shapes gives an old node a new op.
  return watched_.empty() ||
         std::ranges::all_of(structure_ops(size_), [&](const Op* op) { return op->id < mark.ops; });
}

void Tape::release_memory() {
  const auto release = []<class... Lists>(Lists&... lists) { ((lists = Lists()), ...); };
  release(ops_, nodes_, arguments_, watched_, owned_, first_with_, updated_ops_, shapes_);
  data.trim();
  table.release_memory();
}

}  // namespace dynet::detail
