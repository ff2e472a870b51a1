// A graph in the DOT language, with its shapes and with what the scheduler makes of it.

#include <iostream>

#include "dynet_lite/engine/workspace.h"
#include "dynet_lite/graph/graph.h"
#include "dynet_lite/params/formats/printable.h"

namespace dynet {

using detail::join;
using detail::NodeId;
using detail::Op;
using detail::Tape;

namespace {

/// Graphviz refuses a string of over 16 KiB, and the sum of a long list would make one.
constexpr size_t kLongestLabel = 100;

/// Graphviz decodes entities first, and then reads a backslash as an escape.
std::string label_of(const std::string& text) {
  std::string doubled;
  for (const char c : detail::truncated(text, kLongestLabel)) doubled.append(c == '\\' ? 2 : 1, c);
  return detail::escape_xml(doubled);
}

std::string node_line(const Tape& tape, NodeId node, bool has_task) {
  const Op& op = tape.op(node);
  std::string label = label_of(tape.describe(node));
  // A leaf's text has its shape already.
  if (op.kind != Op::Kind::kLeaf) label += join("\\n", op.dim());
  if (op.shape->varies) label += "\\nfor each member";
  const char* style = "";
  if (op.parameter != nullptr) {
    style = ", fillcolor=\"#fde9c4\"";
  } else if (op.kind == Op::Kind::kLeaf) {
    style = ", fillcolor=\"#e8e8e8\"";
  } else if (op.kind == Op::Kind::kElementwise && !has_task) {
    style = ", style=\"rounded,dashed\"";
  }
  return join("  N", node, " [label=\"", label, '"', style, "];\n");
}

}  // namespace

void ComputationGraph::print_graphviz() const { print_graphviz(std::cerr); }

void ComputationGraph::print_graphviz(std::ostream& out) const {
  Tape& tape = workspace_.tape;
  // Not the graph's own planner, whose plans may be in use.
  detail::Planner planner;
  const detail::Plan& plan = planner.plan(tape, 0, tape.size(), workspace_.settings.batches());
  std::vector<bool> has_task(tape.size());
  for (const detail::Task& task : plan.tasks) has_task[task.node] = true;

  // A scalar constant stands in the label of its op. A scan leaves unused shapes where its body
  // was.
  const auto is_drawn = [&](NodeId node) {
    const detail::DType type = tape.op(node).type;
    const bool is_blank = type == detail::DType::kShape && tape.node(node).uses == 0;
    return type != detail::DType::kScalar && !is_blank;
  };

  out << "digraph G {\n"
         "  graph [fontname=Helvetica, fontsize=10, nodesep=.2, ranksep=.3];\n"
         "  node [fontname=Helvetica, fontsize=10, height=.3, shape=box, style=\"rounded,filled\", "
         "fillcolor=white];\n"
         "  edge [color=\"#666666\", arrowsize=.6];\n";
  for (NodeId node = 0; node < tape.size(); ++node) {
    if (!is_drawn(node)) continue;
    out << node_line(tape, node, has_task[node]);
    for (const NodeId argument : tape.arguments(node)) {
      if (is_drawn(argument)) out << join("  N", argument, " -> N", node, ";\n");
    }
  }
  for (const detail::Plan::Step& step : plan.steps) {
    const detail::Batch batch = plan.batch(step);
    if (batch.tasks.size() == 1 || detail::runs_apart(batch)) continue;
    out << join("  subgraph cluster_", step.first_task, " { label=\"batch of ", batch.tasks.size(),
                "\"; labeljust=l; style=filled; color=\"#d6e9f8\";");
    for (const detail::Task& task : batch.tasks) out << join(" N", task.node, ';');
    out << " }\n";
  }
  out << "}\n";
}

}  // namespace dynet
