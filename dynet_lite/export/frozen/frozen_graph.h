#pragma once

#include <map>
#include <vector>

#include "dynet_lite/function/subgraph.h"
#include "dynet_lite/nodes/leaves.h"

namespace dynet::detail {

/// A function as it is at one moment, on the CPU. Its parameters and bound inputs have become
/// leaves that hold their values, and no op reads anything but its arguments.
class FrozenGraph {
 public:
  /// A minibatch of the size `dropped` becomes 1 in the inputs, and in leaves whose examples are
  /// all alike. Throws an OpFailure if some op cannot follow.
  explicit FrozenGraph(const Subgraph& source, unsigned dropped = 1);

  /// What a leaf holds, which may be changed between runs.
  float* memory_of(NodeId leaf) const {
    return static_cast<float*>(const_cast<void*>(tape.node(leaf).source));
  }
  DrawOp::Source& source_of(NodeId draw) const {
    return *reinterpret_cast<DrawOp::Source*>(memory_of(draw));
  }

  Tape tape;
  std::vector<NodeId> inputs, outputs;
  /// In the order in which they take their keys.
  std::vector<NodeId> draws;
  /// The leaves that were parameters.
  std::map<NodeId, const ParameterStorageBase*> parameters;
  /// The node of each node of the source, but for the views that end it.
  std::vector<NodeId> copies;

 private:
  NodeId add_leaf(const Tape& source, NodeId node, const Dim& dim);
  NodeId add_node(const Tape& source, NodeId node);
  NodeId add_parameter(const ParameterStorageBase& parameter);
  /// A leaf with a copy of values that lie on any device.
  NodeId add_stored(const Shape& shape, const float* values, const char* function);
};

/// Runs export(), and puts `name` before the op that an OpFailure names.
template <class Export>
auto as_export(const char* name, const Export& work) {
  try {
    return work();
  } catch (const OpFailure& failure) {
    fail(name, ": ", dynamic_cast<const std::exception&>(failure).what());
  }
}

}  // namespace dynet::detail
