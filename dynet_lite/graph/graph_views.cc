// Ways to look at a graph.

#include "dynet_lite/graph/graph_views.h"

#include <iostream>
#include <optional>

#include "dynet_lite/graph/building.h"
#include "dynet_lite/graph/user_op.h"
#include "dynet_lite/params/files/output_file.h"

namespace dynet {

using detail::join;
using detail::NodeId;
using detail::Tape;

namespace {

class BuiltInNode final : public Node {
 public:
  explicit BuiltInNode(VariableIndex position) : position_(position) {}
  Dim dim_forward(const std::vector<Dim>& /*xs*/) const override { return op().dim(); }
  std::string as_string(const std::vector<std::string>& arguments) const override {
    detail::require(arguments.size() == op().arity(), "as_string: there are ", arguments.size(),
                    " names; give one for each of the ", op().arity(), " arguments");
    return get_cg()->workspace().tape.as_string(position_, arguments);
  }
  bool supports_multibatch() const override { return true; }

 private:
  const detail::Op& op() const { return detail::op_of({get_cg(), position_}, "nodes"); }

  VariableIndex position_;
};

std::string dumped(const char* title, const Tensor& tensor, bool nan_check_only) {
  if (!nan_check_only) return join(title, ":\n", detail::in_full(tensor), '\n');
  return join(title, tensor.is_valid() ? ": finite\n" : ": has NaN or Inf\n");
}

}  // namespace

size_t NodeList::size() const { return graph_.workspace().tape.size(); }

Node* NodeList::operator[](size_t position) const {
  detail::require(position < size(), "nodes: the index ", position, " is out of range for size ",
                  size());
  detail::Workspace& workspace = graph_.workspace();
  const auto index = static_cast<NodeId>(position);
  Node* node = detail::user_node_of(workspace.tape.op(index));
  if (node == nullptr) {
    if (made_.size() <= position) made_.resize(size());
    if (!made_[position]) made_[position] = std::make_unique<BuiltInNode>(index);
    node = made_[position].get();
    node->set_cg(&graph_);
    node->device = workspace.tape.op(index).shape->device;
    const Span<NodeId> arguments = workspace.tape.arguments(index);
    node->args.assign(arguments.begin(), arguments.end());
  }
  node->dim = workspace.tape.op(index).dim();
  return node;
}

const std::vector<VariableIndex>& ParameterNodeList::all() const {
  const Tape& tape = graph_.workspace().tape;
  const NodeId first = searched_.is_stale() ? 0 : searched_.i + 1;
  if (first == 0) found_.clear();
  for (NodeId node = first; node < tape.size(); ++node) {
    if (tape.op(node).trains) found_.push_back(node);
  }
  if (tape.size() > 0) searched_ = {&graph_, tape.size() - 1};
  return found_;
}

void ComputationGraph::dump(const std::string& filename, bool show_values, bool show_gradients,
                            bool nan_check_only) {
  const Tape& tape = workspace_.tape;
  detail::Interpreter& interpreter = workspace_.interpreter();
  if (show_values && tape.size() > 0) interpreter.evaluate(tape.size() - 1);
  std::optional<detail::OutputFile> file;
  if (!filename.empty()) file.emplace(filename);
  const auto write = [&](const std::string& text) {
    if (file) return file->write(text);
    std::cout << text;
  };
  for (NodeId node = 0; node < tape.size(); ++node) {
    write(join("Node ", node, ": ", tape.describe(node), '\n'));
    const detail::Shape& shape = *tape.op(node).shape;
    if (!shape.holds_floats()) continue;
    if (show_values && interpreter.has_one_value(node))
      write(dumped("Value", interpreter.value(node), nan_check_only));
    if (show_gradients && interpreter.has_gradient(node) && !shape.varies)
      write(dumped("Gradient", interpreter.gradient(node), nan_check_only));
  }
  if (file) return file->commit();
  detail::require<std::runtime_error>(std::cout.flush().good(), "dump: cannot write to the output");
}

}  // namespace dynet
