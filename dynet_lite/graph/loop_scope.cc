#include "dynet_lite/graph/loop_scope.h"

#include <algorithm>

#include "dynet_lite/nodes/steps.h"

namespace dynet::detail {
namespace {

const Op& follow_state(OpTable& table, const Op& leaf, const void* source) {
  return table.find_leaf<ArgumentOp>(*static_cast<const Dim*>(source), leaf.device, DType::kFloat,
                                     0U, leaf.makes_members);
}

}  // namespace

LoopScope::LoopScope(ComputationGraph& graph, unsigned steps)
    : graph_(graph),
      workspace_(graph.workspace()),
      first_(workspace_.tape.size()),
      was_immediate_(workspace_.settings.immediate) {
  Tape& tape = workspace_.tape;
  const Op& op =
      tape.table.find_leaf<ArgumentOp>(Dim({1}), &host_device(), DType::kIndex, steps, false);
  tape.prepare(0);
  workspace_.loop_counters.push_back(first_);
  counter_ = {&graph, tape.append(op, nullptr, "scan")};
  workspace_.settings.immediate = false;
}

LoopScope::~LoopScope() {
  workspace_.loop_counters.pop_back();
  workspace_.settings.immediate = was_immediate_;
  if (!is_closed_ && is_live(counter_)) workspace_.interpreter().discard(first_);
}

Expression LoopScope::add_state(const Dim& dim, Device* device) {
  // Whether it will come to depend on the members' weights is not known yet.
  const bool varies = workspace_.settings.perturbation != nullptr;
  const Expression state = add_leaf<ArgumentOp>(graph_, keep<Dim>(graph_, {&dim, 1}), dim, device,
                                                DType::kFloat, 0U, varies);
  workspace_.tape.attribute(state.i, "scan");
  workspace_.tape.watch(state.i, follow_state);
  states_.push_back(state.i);
  return state;
}

void LoopScope::widen(const Expression& state, unsigned batch) {
  Tape& tape = workspace_.tape;
  static_cast<Dim*>(const_cast<void*>(tape.node(state.i).source))->bd = batch;
  tape.update_shapes(first_, tape.size());
}

bool LoopScope::is_state(const Expression& x) const {
  return std::ranges::binary_search(states_, workspace_.tape.viewed(x.i));
}

Expression LoopScope::close(const Recurrence& recurrence, Span<Expression> initial,
                            Span<Expression> results) {
  Tape& tape = workspace_.tape;
  std::vector<NodeId> arguments = {first_};
  arguments.insert(arguments.end(), states_.begin(), states_.end());

  // For each node of the scope, and the ScanOp after them, whether it may differ from step to step.
  std::vector<bool> inside(tape.size() + 1 - first_);
  const auto is_inside = [&](NodeId node) { return node >= first_ && inside[node - first_]; };
  for (const NodeId argument : arguments) inside[argument - first_] = true;
  for (NodeId node = first_; node < tape.size(); ++node) {
    const Op& op = tape.op(node);
    if (!op.has_state && std::ranges::none_of(tape.arguments(node), is_inside)) continue;
    inside[node - first_] = true;
    check(op.parameter == nullptr, tape.node(node).function,
          " would change its running statistics at each step; call set_training(false), or use a "
          "layer norm");
  }

  std::vector<NodeId> result_nodes;
  for (const Expression& result : results) result_nodes.push_back(result.i);
  const auto routine =
      workspace_.interpreter().routines.find(tape, recurrence, result_nodes, is_inside, arguments);

  std::vector<Expression> operands(initial.begin(), initial.end());
  for (size_t i = 1 + states_.size(); i < arguments.size(); ++i)
    operands.emplace_back(&graph_, arguments[i]);
  const NodeId node = ScanOp::append(tape, *routine, prepare_node(operands), "scan");
  tape.blank_out(first_, is_inside);
  is_closed_ = true;
  return {&graph_, node};
}

std::vector<Expression> inline_body(const Body& body, Span<Expression> arguments) {
  std::vector<Expression> copies(arguments.begin(), arguments.end());
  ComputationGraph& graph = graph_of(arguments[0]);
  std::vector<NodeId> operands;
  for (NodeId node = body.argument_count; node < body.tape.size(); ++node) {
    operands.clear();
    for (const NodeId argument : body.tape.arguments(node)) operands.push_back(copies[argument].i);
    copies.emplace_back(&graph, graph.workspace().tape.append_copy(body.tape, node, operands));
  }
  return copies;
}

}  // namespace dynet::detail
