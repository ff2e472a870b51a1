#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "dynet_lite/engine/tape.h"
#include "dynet_lite/params/storage.h"

namespace dynet::detail {

/// When a graph's nodes were computed, on the weight clock. Weights are read in place, so this is
/// what tells a value that came from the present ones from a value that did not.
class WeightReads {
 public:
  explicit WeightReads(const Tape& tape) : tape_(tape) {}

  /// The nodes from `first` on are being computed now.
  void begin_run(NodeId first) {
    const uint64_t now = weight_clock.load(std::memory_order_relaxed);
    if (runs_.empty() || runs_.back().time != now) runs_.push_back({first, now});
  }

  void add_leaf(NodeId leaf) { leaves_.push_back(leaf); }

  /// Forgets the nodes from `count` on.
  void revert(NodeId count) {
    while (!runs_.empty() && runs_.back().first >= count) runs_.pop_back();
    while (!leaves_.empty() && leaves_.back() >= count) leaves_.pop_back();
  }

  /// The parameters that have been loaded, in the order of the tape.
  const std::vector<NodeId>& leaves() const { return leaves_; }

  /// Whether any of them has been written since the first node was computed.
  bool any_changed() const {
    const uint64_t start = runs_.front().time;
    return weight_clock.load(std::memory_order_relaxed) != start &&
           std::ranges::any_of(
               leaves_, [&](NodeId leaf) { return tape_.op(leaf).parameter->version() > start; });
  }

  /// A parameter that the node read and that has been written since, or null.
  const ParameterStorageBase* changed_under(NodeId node) const {
    if (tape_.op(node).kind == Op::Kind::kView) return nullptr;  // It follows the weights.
    const uint64_t time = std::prev(std::ranges::upper_bound(runs_, node, {}, &Run::first))->time;
    for (const NodeId argument : tape_.arguments(node)) {
      const Op& source = tape_.op(tape_.viewed(argument));
      if (source.is_parameter() && source.parameter->version() > time) return source.parameter;
    }
    return nullptr;
  }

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
