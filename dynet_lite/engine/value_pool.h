#pragma once

#include <vector>

#include "dynet_lite/engine/tape.h"

namespace dynet::detail {

/// An arena that knows how far it may be rewound when the last nodes of a graph go.
class ValuePool {
 public:
  explicit ValuePool(Device& device) : memory(device) {}

  /// The arena, for values of nodes from `first_node` on.
  Arena& open(NodeId first_node) {
    segments_.push_back({first_node, memory.mark()});
    return memory;
  }
  /// Takes back what it can of the values of the nodes from `count` on.
  void revert(NodeId count) {
    for (; !segments_.empty() && segments_.back().first_node >= count; segments_.pop_back())
      memory.rewind(segments_.back().mark);
  }
  /// Keeps all that was handed out so far until the arena is reset.
  void retire() { segments_.clear(); }

  Arena memory;

 private:
  /// Memory from `mark` to the next segment holds no value of a node before `first_node`.
  struct Segment {
    NodeId first_node;
    Arena::Mark mark;
  };

  std::vector<Segment> segments_;
};

}  // namespace dynet::detail
