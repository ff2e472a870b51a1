#pragma once

#include <vector>

#include "dynet_lite/engine/plan.h"
#include "dynet_lite/engine/value_pool.h"
#include "dynet_lite/nodes/population.h"

namespace dynet::detail {

/// The values of a tape's nodes, for the whole graph or for one slice of its population.
class Evaluator {
 public:
  enum class Nodes { kAll, kCommon, kVarying };

  Evaluator(const Tape& graph, Device& where)
      : tape(graph),
        device(where),
        scratch(where),
        population(where),
        planned_(where),
        on_demand_(where) {}

  /// Nodes below this have been computed, or can be on demand.
  NodeId evaluated() const { return static_cast<NodeId>(values_.size()); }
  /// Computes those nodes of a plan that reaches from `evaluated()` to `end`. If `checked`, throws
  /// at the first value that is not finite.
  void run(const Plan& plan, NodeId end, Nodes which = Nodes::kAll, bool checked = false);
  /// Computes the varying nodes for the members of `population`, from the values in `common`.
  void run_slice(const Plan& plan, const Evaluator& common);

  /// For a node that varies, every member's value.
  const float* value(NodeId node) {
    return values_[node] != nullptr ? values_[node] : compute(node);
  }
  size_t members_of(const Shape& shape) const {
    return shape.varies ? population.members().count : 1;
  }
  /// The number of floats in `value(node)`.
  size_t size_of(NodeId node) const {
    return tape.op(node).size() * members_of(*tape.op(node).shape);
  }
  /// Whether a value lies in this evaluator's memory, rather than being read in place.
  bool owns(const float* value) const {
    return planned_.memory.owns(value) || on_demand_.memory.owns(value);
  }
  /// Copies a node's value to `to`, and reads it there from now on.
  void move_value(NodeId node, float* to);

  /// Forgets the values of the nodes from `count` on.
  void revert(NodeId count);
  /// Likewise for all, between graphs.
  void reset();
  /// Likewise, but leaves their memory alone until `reset`.
  void retire();

  /// `count` blocks of `length` floats as one array: where they are if they lie in order, else
  /// gathered in `scratch`.
  template <class BlockAt>
  const float* side_by_side(size_t count, size_t length, const BlockAt& block_at) {
    const float* first = block_at(0);
    size_t in_order = 1;
    while (in_order < count && block_at(in_order) == first + in_order * length) ++in_order;
    if (in_order == count) return first;
    // Computing a block on demand may gather too, so the list is a stack.
    const size_t base = blocks_.size();
    for (size_t i = 0; i < count; ++i) {
      const float* block = block_at(i);
      blocks_.push_back(block);
    }
    float* packed = scratch.floats(count * length);
    device.gather({blocks_.data() + base, count}, length, packed);
    blocks_.resize(base);
    return packed;
  }

  const Tape& tape;
  Device& device;
  Arena scratch;
  Population population;

 private:
  void run_steps(const Plan& plan, Nodes which, bool checked);
  void run_batch(const Batch& batch, Arena& memory);
  const float* compute(NodeId node);
  void check_value(NodeId node);

  /// Null for a node that was absorbed or is computed on demand, until it is asked for.
  std::vector<const float*> values_;
  /// Apart, because an early node may be computed on demand in the middle of later ones.
  ValuePool planned_, on_demand_;
  std::vector<const float*> blocks_;
};

/// A Call on a batch's values.
class ForwardCall : public Call {
 public:
  ForwardCall(Evaluator& values, const Batch& tasks);

  const float* x(size_t i) final;
  const float* y() final;
  const float* dy() override { return nullptr; }
  bool wants(size_t /*i*/) const override { return false; }
  Output dx(size_t /*i*/) override { return {}; }

 protected:
  Evaluator& evaluator;
  const Batch batch;

 private:
  static constexpr size_t kRemembered = 3;

  const float* bring_together(size_t i);

  ArenaScope scratch_scope_;
  const float* xs_[kRemembered] = {};
};

/// Whether `count` floats on a device are all finite.
bool all_finite(Device& device, const float* values, size_t count);

}  // namespace dynet::detail
