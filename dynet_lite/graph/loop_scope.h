#pragma once

#include <vector>

#include "dynet_lite/engine/scan_op.h"
#include "dynet_lite/graph/building.h"

namespace dynet::detail {

/// The building of one loop. Its body is added to the graph like any other nodes, on stand-ins for
/// the step's number and state. `close` then moves what depends on those into one ScanOp, and
/// leaves the rest, which is so computed once. If it is never closed, no node stays behind.
class LoopScope {
 public:
  LoopScope(ComputationGraph& graph, unsigned steps);
  LoopScope(const LoopScope&) = delete;
  LoopScope& operator=(const LoopScope&) = delete;
  ~LoopScope();

  const Expression& counter() const { return counter_; }
  /// Adds a stand-in for one more state.
  Expression add_state(const Dim& dim, Device* device);
  /// Gives a state a minibatch, and with it all that depends on it.
  void widen(const Expression& state, unsigned batch);
  /// Whether a node is the stand-in of a state, or a view of one.
  bool is_state(const Expression& x) const;
  /// Adds the ScanOp. The results are the next states and the outputs.
  Expression close(const Recurrence& recurrence, Span<Expression> initial,
                   Span<Expression> results);

 private:
  ComputationGraph& graph_;
  Workspace& workspace_;
  const NodeId first_;
  const bool was_immediate_;
  Expression counter_;
  std::vector<NodeId> states_;
  bool is_closed_ = false;
};

/// Adds a routine's body to a graph again, on these arguments, and returns all its nodes.
std::vector<Expression> inline_body(const Body& body, Span<Expression> arguments);

}  // namespace dynet::detail
