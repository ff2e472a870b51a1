// The current graph as Python sees it.

#include <algorithm>

#include "arguments.h"

namespace dynet::python {
namespace {

/// Stands for whichever graph is current.
struct PyGraph {};

void renew(Flag immediate, Flag checked, nb::handle batched) {
  renew_graph(immediate, checked,
              batched.is_none() ? std::nullopt : std::optional<bool>(to_flag(batched)));
}

/// The last goes first, so that all are batched together.
void compute_all(const Expressions& xs, Flag recalculate) {
  if (!xs.empty()) compute(*std::ranges::max_element(xs, {}, &Expression::i), recalculate);
  for (const Expression& x : xs) compute(x);
}

template <auto kRead>
auto read_all(const Expressions& xs, Flag recalculate) {
  compute_all(xs, recalculate);
  std::vector<decltype(kRead(xs[0]))> values;
  values.reserve(xs.size());
  for (const Expression& x : xs) values.push_back(kRead(x));
  return values;
}

template <bool kAnew>
void def_forwards(nb::class_<PyGraph>& type, const std::string& name) {
  static constexpr auto kValue = [](Size node) -> const Tensor& {
    return compute({&graph(), node}, kAnew);
  };
  const char* doc = kAnew ? "Computes every node up to the one at a position anew."
                          : "Computes the nodes up to the one at a position that have no value.";
  def(
      type, name.c_str(), [](PyGraph&, Size node) { kValue(node); }, "index"_a, doc);
  def(
      type, (name + "_scalar").c_str(), [](PyGraph&, Size node) { return as_scalar(kValue(node)); },
      "index"_a, doc);
  def(
      type, (name + "_vec").c_str(), [](PyGraph&, Size node) { return as_vector(kValue(node)); },
      "index"_a, doc);
}

void dump_graph(const Path& file, Flag values, Flag gradients, Flag nan_check_only) {
  graph().dump(file, values, gradients, nan_check_only);
}

void bind_graph_class(nb::module_& dynet) {
  nb::class_<PyGraph> type(dynet, "ComputationGraph", "The current graph, which cg() gives.");
  def(
      type, "__init__",
      [](PyGraph*, int) { throw std::runtime_error("there is one graph; use cg() or renew_cg()"); },
      "guard"_a = 0);
  def(type, "__repr__", [](PyGraph&) {
    return nb::str("<ComputationGraph {} of {} nodes>")
        .format(graph_version(), graph().nodes.size());
  });
  def(
      type, "renew",
      [](PyGraph& self, Flag immediate, Flag checked, nb::handle batched) {
        renew(immediate, checked, batched);
        return self;
      },
      "immediate_compute"_a = false, "check_validity"_a = false, "autobatching"_a = nb::none(),
      "Starts an empty graph, as renew_cg does.");
  def(
      type, "version", [](PyGraph&) { return graph_version(); },
      "A number that differs for each graph.");
  def_forwards<true>(type, "forward");
  def_forwards<false>(type, "inc_forward");
  def(
      type, "backward",
      [](PyGraph&, Size node, Flag full) {
        without_gil([&] { graph().backward(node.value, full); });
      },
      "index"_a, "full"_a = false,
      "Adds the gradient of the scalar at a position to the parameters.");
  def(
      type, "print_graphviz", [](PyGraph&) { graph().print_graphviz(); },
      "Prints the graph in the DOT language on standard error.");
  def(
      type, "dump",
      [](PyGraph&, const Path& file, Flag values, Flag gradients, Flag nan_check_only) {
        dump_graph(file, values, gradients, nan_check_only);
      },
      "filename"_a, "show_values"_a, "show_gradients"_a, "nan_check_only"_a,
      "Lists the nodes in a file, or for '' on standard output.");
  def(
      type, "checkpoint", [](PyGraph&) { graph().checkpoint(); }, "Marks a place for revert.");
  def(
      type, "revert", [](PyGraph&) { graph().revert(); },
      "Removes the nodes since the last checkpoint.");
  def(
      type, "set_training", [](PyGraph&, Flag training) { graph().set_training(training); },
      "training"_a,
      "If false, later dropout does nothing, and layers evaluate. renew_cg sets it true.");
  def(
      type, "inputMatrixLiteral",
      [](PyGraph&, const Array& values, const Dim& dim, Size batch, DeviceName device) {
        return input(graph(), with_batch(dim, batch), values.values, device.device);
      },
      "v"_a, "d"_a, "batch_size"_a = 1, "device"_a = "",
      "An input, from values in column-major order.");
  def(
      type, "inputSparseTensor",
      [](PyGraph&, const Integers& positions, const Array& values, const Dim& dim, Size batch,
         float others, DeviceName device) {
        return input(graph(), with_batch(dim, batch), positions, values.values, others, device);
      },
      "idxs"_a, "v"_a, "dim"_a, "batch_size"_a = 1, "defval"_a = 0, "device"_a = "",
      "An input that holds `defval`, except for `v` at positions in column-major order.");
}

}  // namespace

void bind_graph(nb::module_& dynet) {
  bind_graph_class(dynet);
  dynet.attr("_graph") = PyGraph();
  const nb::handle the_graph = dynet.attr("_graph");
  def(
      dynet, "cg", [the_graph] { return nb::borrow(the_graph); },
      nb::sig("def cg() -> ComputationGraph"), "The current graph.");
  def(
      dynet, "renew_cg",
      [the_graph](Flag immediate, Flag checked, nb::handle batched) {
        renew(immediate, checked, batched);
        return nb::borrow(the_graph);
      },
      "immediate_compute"_a = false, "check_validity"_a = false, "autobatching"_a = nb::none(),
      nb::sig("def renew_cg(immediate_compute: bool = False, check_validity: bool = False, "
              "autobatching: bool | None = None) -> ComputationGraph"),
      "Starts an empty graph. Every earlier expression but the parameters becomes stale.");
  def(dynet, "cg_version", graph_version, "A number that differs for each graph.");
  def(
      dynet, "cg_checkpoint", [] { graph().checkpoint(); }, "Marks a place for cg_revert.");
  def(
      dynet, "cg_revert", [] { graph().revert(); },
      "Removes the nodes since the last cg_checkpoint.");
  def(
      dynet, "print_text_graphviz", [] { graph().print_graphviz(); },
      "Prints the graph in the DOT language on standard error.");
  def(dynet, "dump_cg", dump_graph, "filename"_a = "", "show_values"_a = true,
      "show_gradients"_a = true, "nan_check_only"_a = false,
      "Lists the nodes in a file, or for '' on standard output.");
  def(dynet, "forward", compute_all, "exps"_a, "recalculate"_a = false,
      "Computes several expressions together.");
  def(dynet, "npvalues", read_all<npvalue_of>, "exps"_a, "recalculate"_a = false,
      "The npvalue() of each expression. They are computed together.");
  def(dynet, "values", read_all<value_of>, "exps"_a, "recalculate"_a = false,
      "The value() of each expression. They are computed together.");
}

}  // namespace dynet::python
