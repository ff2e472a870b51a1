#pragma once

#include <vector>

#include "dynet_lite/engine/evaluator.h"

namespace dynet::detail {

/// The values that the user has asked for, and may still hold. Another forward pass lays its values
/// out afresh, so from then on each of these is copied to the address that it was first seen at.
/// A graph that is computed once copies nothing.
class HeldValues {
 public:
  explicit HeldValues(Evaluator& values) : values_(values) {}

  /// The value of a node that has been evaluated, at an address that lasts as long as the node.
  const float* hold(NodeId node);
  /// Has the evaluator forget its values, but not write over those that are held.
  void invalidate();
  /// Brings the held values up to date, once the evaluator has started over.
  void refresh();

  size_t count() const { return nodes_.size(); }
  /// Forgets the nodes from `end` on, which were all added after `count()` was `since`.
  void revert(NodeId end, size_t since);
  void reset();
  template <class Visit>
  void for_each_arena(const Visit& visit) {
    memory_.for_each([&](ValuePool& pool) { visit(pool.memory); });
  }

 private:
  struct Pin {
    float* v = nullptr;
    size_t capacity = 0;
    bool held = false;
  };

  const float* move_to_pin(NodeId node);

  Evaluator& values_;
  PerDevice<ValuePool> memory_;
  std::vector<NodeId> nodes_;
  /// By node; blank but for `nodes_`.
  std::vector<Pin> pins_;
  /// Whether the evaluator has started over while a value was held.
  bool repeated_ = false;
};

}  // namespace dynet::detail
