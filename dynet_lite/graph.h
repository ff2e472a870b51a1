#pragma once

#include "dynet_lite/expression.h"

namespace dynet {

/// The expressions of one example or minibatch. Adding a node checks shapes and computes nothing.
/// Any number of graphs may live at once; each is for one thread at a time.
struct ComputationGraph {
  ComputationGraph();
  /// Batches and fuses, or does neither, whatever --dynet-autobatch says.
  explicit ComputationGraph(bool batched);
  ComputationGraph(const ComputationGraph&) = delete;
  ComputationGraph& operator=(const ComputationGraph&) = delete;
  ~ComputationGraph();

  /// Computes every node up to `last` anew: bound inputs are read again and noise is drawn afresh.
  const Tensor& forward(const Expression& last);
  const Tensor& forward(VariableIndex last) { return forward({this, last}); }
  /// Computes only the nodes up to `last` that have no value yet.
  const Tensor& incremental_forward(const Expression& last);
  const Tensor& incremental_forward(VariableIndex last) {
    return incremental_forward({this, last});
  }
  const Tensor& get_value(const Expression& x) { return incremental_forward(x); }
  const Tensor& get_value(VariableIndex x) { return incremental_forward(x); }
  /// Forgets all values and gradients.
  void invalidate();

  /// Adds the gradient of a scalar, summed over its minibatch, to the parameters. If `full`, nodes
  /// that depend on no parameter get a gradient too.
  void backward(const Expression& loss, bool full = false);
  void backward(VariableIndex loss, bool full = false) { backward({this, loss}, full); }
  const Tensor& get_gradient(const Expression& x);
  const Tensor& get_gradient(VariableIndex x) { return get_gradient({this, x}); }

  /// Removes every node.
  void clear();
  /// revert() removes the nodes added since the matching checkpoint().
  void checkpoint();
  void revert();

  /// Computes each node as it is added, so that an error is thrown where it was made.
  void set_immediate_compute(bool immediate);
  /// Throws at the first node whose value or gradient is NaN or infinite. Turns batching off.
  void set_check_validity(bool check);

  /// Differs from graph to graph, and changes with clear().
  unsigned get_id() const;
  detail::Workspace& workspace() const { return workspace_; }

 private:
  detail::Workspace& own(const char* name, const Expression& x) const;

  detail::Workspace& workspace_;
};

}  // namespace dynet
