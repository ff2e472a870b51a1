#pragma once

#include <iosfwd>
#include <string>

#include "dynet_lite/devices/tensor.h"

namespace dynet {

namespace detail {
class Workspace;
}

struct ComputationGraph;

/// The position of a node in its graph.
using VariableIndex = unsigned;

/// A handle to a node. Using it after its graph is gone, cleared or reverted past it throws.
struct Expression {
  Expression() = default;
  /// The node at that position of a graph.
  Expression(ComputationGraph* graph, VariableIndex node);

  /// Whether its node is gone.
  bool is_stale() const;
  /// Computes whatever it needs that has no value yet. Good for as long as the node is. An index
  /// expression gives a copy of its indices as floats.
  const Tensor& value() const;
  /// The gradient of the last backward()'s loss along this node.
  const Tensor& gradient() const;
  /// Its shape, which is known before its value.
  const Dim& dim() const;
  /// Whether it is an index expression, rather than one of floats.
  bool holds_indices() const;
  /// Where its value and gradient lie.
  Device* device() const;
  /// The name of its device: "CPU" or "GPU:0".
  std::string get_device_name() const;

  /// The graph, the node's position in it, and the id that the graph had.
  ComputationGraph* pg = nullptr;
  VariableIndex i = 0;
  unsigned graph_id = 0;
  // For telling whether it is stale without following `pg`.
  detail::Workspace* workspace = nullptr;
  unsigned epoch = 0;
};

/// Prints the value, which is computed if there is none yet. It is a template, so that it gives way
/// to a program's own.
template <class = void>
std::ostream& operator<<(std::ostream& out, const Expression& x) {
  return out << x.value();
}

/// What flows back through a step function: nothing, or the gradient unchanged.
enum GradientMode { zero_gradient, straight_through_gradient };

}  // namespace dynet
