#include "dynet_lite/function/subgraph.h"

#include <algorithm>
#include <set>

#include "dynet_lite/nodes/leaves.h"

namespace dynet::detail {
namespace {

/// What a node of the source is to a function.
enum class Role : uint8_t { kDead, kInput, kConstant, kVariable };

bool is_leaf(const Op& op) { return op.kind == Op::Kind::kLeaf; }

Role role_of(const Tape& source, NodeId node, const std::vector<Role>& roles) {
  const Op& op = source.op(node);
  check(!op.shape->varies, "the result of ", source.node(node).function,
        " depends on perturbed weights; build the graph without a population");
  const auto is_constant = [&](NodeId argument) { return roles[argument] == Role::kConstant; };
  const bool is_pure = op.parameter == nullptr && !op.has_state;
  const bool folds = is_leaf(op)
                         ? op.as<LeafOp>().traits().is_constant
                         : is_pure && std::ranges::all_of(source.arguments(node), is_constant);
  return folds ? Role::kConstant : Role::kVariable;
}

std::vector<Role> find_roles(const Tape& source, const Signature& signature) {
  std::vector<bool> is_needed(source.size());
  for (const NodeId output : signature.outputs) is_needed[output] = true;
  for (NodeId node = std::ranges::max(signature.outputs) + 1; node-- > 0;) {
    // Unused noise takes its key all the same, so that the rest is what the graph would draw.
    if (source.op(node).type == DType::kDraw) is_needed[node] = true;
    if (!is_needed[node]) continue;
    for (const NodeId argument : source.arguments(node)) is_needed[argument] = true;
  }
  std::vector<Role> roles(source.size(), Role::kDead);
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    const NodeId node = signature.inputs[i];
    const Op& op = source.op(node);
    check(is_leaf(op) && op.as<LeafOp>().traits().is_input, "input ", i, " is ",
          source.describe(node), ", not an input node; make it with input or index_input");
    check(roles[node] != Role::kInput, "input ", i, " is listed twice; list each node once");
    roles[node] = Role::kInput;
  }
  for (NodeId node = 0; node < source.size(); ++node) {
    if (is_needed[node] && roles[node] != Role::kInput) roles[node] = role_of(source, node, roles);
  }
  return roles;
}

/// Each once: those that the signature lists already, and those up to its last output.
std::vector<WeightRead> find_reads(const Tape& source, const Signature& signature) {
  std::set<WeightRead> reads(signature.reads.begin(), signature.reads.end());
  for (const Op* op : source.structure_ops(std::ranges::max(signature.outputs) + 1)) {
    if (op->parameter != nullptr) reads.emplace(op->parameter, op->trains);
  }
  return {reads.begin(), reads.end()};
}

}  // namespace

Subgraph::Subgraph(const Tape& source, const Signature& wanted) {
  const std::vector<Role> roles = find_roles(source, wanted);
  tape.share_owners(source);
  signature.reads = find_reads(source, wanted);
  std::vector<NodeId> copies(source.size());
  const auto copy = [&](NodeId node) {
    std::vector<NodeId> arguments;
    for (const NodeId argument : source.arguments(node)) arguments.push_back(copies[argument]);
    copies[node] = roles[node] == Role::kInput
                       ? tape.append_zeros(*source.op(node).shape, source.node(node).function)
                       : tape.append_copy(source, node, arguments);
  };
  for (NodeId node = 0; node < source.size(); ++node) {
    if (roles[node] == Role::kConstant) {
      copy(node);
    } else if (roles[node] != Role::kDead && is_leaf(source.op(node))) {
      copy(node);
      variable_leaves.push_back(copies[node]);
    }
  }
  first_variable = tape.size();
  for (NodeId node = 0; node < source.size(); ++node) {
    if (roles[node] == Role::kVariable && !is_leaf(source.op(node))) copy(node);
  }
  for (const NodeId input : wanted.inputs) signature.inputs.push_back(copies[input]);
  for (const NodeId output : wanted.outputs) signature.outputs.push_back(copies[output]);
  for (size_t i = signature.outputs.size(); i-- > 0;)
    tape.append_view(signature.outputs[i], "Function");
}

}  // namespace dynet::detail
