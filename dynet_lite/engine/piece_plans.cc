#include "dynet_lite/engine/piece_plans.h"

#include <algorithm>
#include <numeric>

namespace dynet::detail {
namespace {

template <class Rename>
void rename_nodes(Plan& plan, const Rename& rename) {
  for (NodeId& leaf : plan.leaves) leaf = rename(leaf);
  for (Task& task : plan.tasks) task.node = rename(task.node);
  for (NodeId& operand : plan.operands) operand = rename(operand);
}

}  // namespace

inline uint32_t PiecePlans::position_of(NodeId node) {
  if (node >= nodes_[0]) return node - nodes_[0];
  uint32_t& position = positions_[node];
  if (position >= nodes_.size() || nodes_[position] != node) {
    position = static_cast<uint32_t>(nodes_.size());
    nodes_.push_back(node);
  }
  return position;
}

bool PiecePlans::recall(const Tape& tape, NodeId begin, NodeId end, Plan& plan) {
  if (positions_.size() < begin) positions_.resize(2 * size_t{begin});
  nodes_.resize(end - begin);
  std::iota(nodes_.begin(), nodes_.end(), begin);
  const Span<const Op*> ops = tape.structure_ops(end);
  const Span<NodeId> arguments = tape.structure_arguments(end);
  sought_.ops.assign(ops.begin() + begin, ops.end());
  sought_.arguments.assign(arguments.begin() + tape.node(begin).first_argument, arguments.end());
  for (uint32_t& argument : sought_.arguments) {
    const bool is_parameter = argument < begin && tape.op(tape.viewed(argument)).is_parameter();
    argument = 2 * position_of(argument) + (is_parameter ? 1 : 0);
  }

  const auto* found = std::ranges::find(pieces_, sought_, &Piece::structure);
  if (found == pieces_.end()) return false;
  plan = found->plan;
  rename_nodes(plan, [&](uint32_t position) { return nodes_[position]; });
  return true;
}

void PiecePlans::keep(const Plan& plan) {
  Piece& piece = pieces_[kept_++ % pieces_.size()];
  piece.structure.ops.clear();  // In case the copy throws.
  piece.plan = plan;
  rename_nodes(piece.plan, [&](NodeId node) { return position_of(node); });
  std::swap(piece.structure, sought_);
}

void PiecePlans::forget() {
  for (Piece& piece : pieces_) piece.structure.ops.clear();
}

}  // namespace dynet::detail
