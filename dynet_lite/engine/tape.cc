#include "dynet_lite/engine/tape.h"

#include <algorithm>

#include "dynet_lite/devices/device_manager.h"

namespace dynet::detail {

Tape::Tape() : data(host_device()) {}

std::string Tape::describe(NodeId node) const {
  std::vector<std::string> names;
  for (const NodeId argument : arguments(node)) names.push_back(join('v', argument));
  return join('v', node, " = ", op(node).as_string(names));
}

NodeId Tape::append(const Op& op, Span<NodeId> arguments, const void* source) {
  const auto first_argument = static_cast<uint32_t>(arguments_.size());
  uint32_t depth = 0;
  for (const NodeId argument : arguments) {
    arguments_.push_back(argument);
    ++nodes_[argument].uses;
    depth = std::max(depth, nodes_[argument].depth + 1);
  }
  // Field by field: a struct built on the stack and copied would stall on its own stores.
  Node& node = nodes_.emplace_back();
  node.first_argument = first_argument;
  node.depth = depth;
  node.epoch = epoch_;
  node.source = source;
  ops_.push_back(&op);
  return size() - 1;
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
    const Op& now = watched->update(table, op(watched->leaf), nodes_[watched->leaf].source);
    if (&now == ops_[watched->leaf]) continue;
    if (updated_ops_.empty()) updated_ops_ = ops_;
    updated_ops_[watched->leaf] = &now;
  }
  if (updated_ops_.empty()) return;
  for (NodeId node = begin; node < size(); ++node) {
    shapes_.clear();
    for (const NodeId argument : arguments(node)) shapes_.push_back(updated_ops_[argument]->shape);
    updated_ops_[node] = &table.remake(*updated_ops_[node], shapes_);
  }
  ops_.swap(updated_ops_);
}

void Tape::revert(const Mark& mark) {
  const size_t kept_arguments = structure_arguments(mark.nodes).size();
  if (mark.nodes > 0) {
    for (size_t i = kept_arguments; i < arguments_.size(); ++i) --nodes_[arguments_[i]].uses;
  }
  arguments_.resize(kept_arguments);
  ops_.resize(mark.nodes);
  nodes_.resize(mark.nodes);
  while (!watched_.empty() && watched_.back().leaf >= mark.nodes) watched_.pop_back();
  while (!owned_.empty() && owned_.back().node >= mark.nodes) owned_.pop_back();
  data.rewind(mark.data);
  ++epoch_;
}

}  // namespace dynet::detail
