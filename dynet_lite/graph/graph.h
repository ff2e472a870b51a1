#pragma once

#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "dynet_lite/devices/util/pointer.h"
#include "dynet_lite/graph/expression.h"
#include "dynet_lite/graph/graph_views.h"
#include "dynet_lite/graph/indices.h"

namespace dynet {

struct LookupParameter;
struct Parameter;

/// How many graphs exist, on all threads.
int get_number_of_active_graphs();
/// The id of the graph that this thread made or cleared last; 0 if there is none.
unsigned get_current_graph_id();

/// The expressions of one example or minibatch. Adding a node checks shapes and computes nothing.
/// Any number of graphs may live at once; each is for one thread at a time.
struct ComputationGraph {
  /// An empty graph, which batches and fuses unless --dynet-autobatch is 0.
  ComputationGraph();
  /// Batches and fuses, or does neither, whatever --dynet-autobatch says.
  explicit ComputationGraph(bool batched);
  ComputationGraph(const ComputationGraph&) = delete;
  ComputationGraph& operator=(const ComputationGraph&) = delete;
  ~ComputationGraph();

  /// Computes every node up to `last` anew: bound inputs are read again and noise is drawn afresh.
  const Tensor& forward(const Expression& last);
  /// Computes every node up to the one at that position anew.
  const Tensor& forward(VariableIndex last) { return forward({this, last}); }
  /// Computes only the nodes up to `last` that have no value yet.
  const Tensor& incremental_forward(const Expression& last);
  /// Computes only the nodes up to the one at that position that have no value yet.
  const Tensor& incremental_forward(VariableIndex last) {
    return incremental_forward({this, last});
  }
  /// The value of a node, which is computed if it has none yet.
  const Tensor& get_value(const Expression& x) { return incremental_forward(x); }
  /// The value of the node at that position, which is computed if it has none yet.
  const Tensor& get_value(VariableIndex x) { return incremental_forward(x); }
  /// Forgets all values and gradients.
  void invalidate();

  /// Adds the gradient of a scalar, summed over its minibatch, to the parameters. If `full`, nodes
  /// that depend on no parameter get theirs at once, rather than when it is asked for. It throws if
  /// weights have changed since the loss was computed from them.
  void backward(const Expression& loss, bool full = false);
  /// Adds the gradient of the scalar at that position to the parameters.
  void backward(VariableIndex loss, bool full = false) { backward({this, loss}, full); }
  /// The gradient of the last backward()'s loss along a node.
  const Tensor& get_gradient(const Expression& x);
  /// The gradient of the last backward()'s loss along the node at that position.
  const Tensor& get_gradient(VariableIndex x) { return get_gradient({this, x}); }

  /// Removes every node.
  void clear();
  /// Marks a place for revert() to go back to.
  void checkpoint();
  /// Removes the nodes added since the matching checkpoint().
  void revert();

  /// If false, dropout that is added from now on does nothing, and the layers of nn.h evaluate:
  /// batch norm uses its running statistics, and a noisy layer its means. It is true unless set.
  void set_training(bool training);
  /// What set_training was last given.
  bool is_training() const;
  /// Computes each node as it is added, so that an error is thrown where it was made.
  void set_immediate_compute(bool immediate);
  /// Throws at the first node whose value or gradient is NaN or infinite, masks of minus infinity
  /// aside. Turns batching off.
  void set_check_validity(bool check);

  /// Adds YourNode(arguments, settings...), a subclass of Node.
  template <class YourNode, class... Settings>
  VariableIndex add_function(const std::initializer_list<VariableIndex>& arguments,
                             Settings&&... settings) {
    if constexpr (std::is_base_of_v<Node, YourNode>) {
      return adopt(std::make_unique<YourNode>(arguments, std::forward<Settings>(settings)...));
    } else {
      return YourNode::add_to(*this, arguments, settings...);  // A name from dynet/nodes.h.
    }
  }
  /// Adds a random node of shape `d`, by one of the names in dynet/nodes.h.
  template <class NamedNode, class... Settings>
  VariableIndex add_function(const Dim& d, Settings&&... settings) {
    return NamedNode::add_to(*this, {}, d, settings...);
  }
  /// Adds YourNode(arguments, settings...), for arguments in any container.
  template <class YourNode, class Arguments, class = typename Arguments::value_type,
            class... Settings>
  VariableIndex add_function(const Arguments& arguments, Settings&&... settings) {
    return adopt(std::make_unique<YourNode>(arguments, std::forward<Settings>(settings)...));
  }
  /// Adds YourNode(arguments, settings...), with the result on that device.
  template <class YourNode, class Arguments = std::initializer_list<VariableIndex>,
            class... Settings>
  VariableIndex add_function(Device* device, const Arguments& arguments, Settings&&... settings) {
    if constexpr (std::is_base_of_v<Node, YourNode>) {
      return adopt(std::make_unique<YourNode>(arguments, std::forward<Settings>(settings)...),
                   device);
    } else {
      return moved(add_function<YourNode>(arguments, settings...), device);
    }
  }

  /// The position of a new `input` of one number.
  VariableIndex add_input(real value, detail::Pointer<Device> device = nullptr);
  /// The position of a new `input` of one number, which is read at each forward.
  VariableIndex add_input(detail::Pointer<const real> value, Device* device = nullptr);
  /// The position of a new `input` of shape `d`.
  VariableIndex add_input(const Dim& d, const std::vector<float>& values,
                          detail::Pointer<Device> device = nullptr);
  /// The position of a new `input` of shape `d`, which is read at each forward.
  VariableIndex add_input(const Dim& d, detail::Pointer<const std::vector<float>> values,
                          Device* device = nullptr);
  /// The position of a new `input` that holds `others`, except for `values` at those positions.
  VariableIndex add_input(const Dim& d, const std::vector<unsigned>& positions,
                          const std::vector<float>& values, Device* device = nullptr,
                          float others = 0.F);
  /// The position of `parameter(*this, p)`.
  VariableIndex add_parameters(const Parameter& p);
  /// The position of `parameter(*this, p)`, a whole table.
  VariableIndex add_parameters(const LookupParameter& p);
  /// The position of `const_parameter(*this, p)`.
  VariableIndex add_const_parameters(const Parameter& p);
  /// The position of `const_parameter(*this, p)`, a whole table.
  VariableIndex add_const_parameters(const LookupParameter& p);
  /// The position of a new `lookup(*this, p, rows)`.
  VariableIndex add_lookup(const LookupParameter& p, const detail::Indices& rows);
  /// The position of a new `const_lookup(*this, p, rows)`.
  VariableIndex add_const_lookup(const LookupParameter& p, const detail::Indices& rows);

  /// A copy of a node's shape: changing it changes no node.
  Dim& get_dimension(VariableIndex node) const { return nodes[node]->dim; }
  /// Prints the graph in the DOT language on standard error.
  void print_graphviz() const;
  /// Writes the graph in the DOT language.
  void print_graphviz(std::ostream& out) const;
  /// Lists the nodes in a file, or for "" on standard output, with their values and the gradients
  /// that they have. If `nan_check_only`, it says only whether those are finite.
  void dump(const std::string& filename, bool show_values, bool show_gradients,
            bool nan_check_only);

  /// Differs from graph to graph, and changes with clear().
  unsigned get_id() const;
  /// For the library's own use.
  detail::Workspace& workspace() const { return workspace_; }

  /// Read-only lists of all the nodes, and of those that train parameters.
  NodeList nodes{*this};
  ParameterNodeList parameter_nodes{*this};

 private:
  /// Adds a user's node, and keeps it for as long as it is in the graph.
  VariableIndex adopt(std::unique_ptr<Node> node, Device* device = nullptr);
  VariableIndex moved(VariableIndex node, Device* device);
  /// Throws, naming the function, unless `x` is a live node of this graph.
  void check_own(const Expression& x, const char* function) const;
  void check_one_value(const Expression& x, const char* function) const;

  detail::Workspace& workspace_;
};

}  // namespace dynet
