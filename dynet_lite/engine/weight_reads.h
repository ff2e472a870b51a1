#pragma once

#include <cstdint>
#include <vector>

#include "dynet_lite/engine/tape.h"

namespace dynet::detail {

/// When a graph's nodes were computed, on the weight clock. Weights are read in place, so this is
/// what tells a value that came from the present ones from a value that did not.
class WeightReads {
 public:
  explicit WeightReads(const Tape& tape) : tape_(tape) {}

  /// The nodes from `first` on are being computed now.
  void begin_run(NodeId first);
  void add_leaf(NodeId leaf) { leaves_.push_back(leaf); }
  /// Forgets the nodes from `count` on.
  void revert(NodeId count);

  /// The parameters that have been loaded.
  const std::vector<NodeId>& leaves() const { return leaves_; }
  /// Whether any of them has been written since the first node was computed.
  bool any_changed() const;
  /// A parameter that the node read and that has been written since, or null.
  const ParameterStorageBase* changed_under(NodeId node) const;

 private:
  struct Run {
    NodeId first;
    uint64_t time;
  };

  const Tape& tape_;
  std::vector<Run> runs_;
  std::vector<NodeId> leaves_;
};

}  // namespace dynet::detail
