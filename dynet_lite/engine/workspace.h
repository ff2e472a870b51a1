#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "dynet_lite/devices/tensor.h"
#include "dynet_lite/engine/backprop.h"
#include "dynet_lite/engine/held_values.h"
#include "dynet_lite/engine/memory_policy.h"
#include "dynet_lite/engine/planner.h"

namespace dynet::detail {

/// All the state of a ComputationGraph. Workspaces are lent from a pool and keep their memory, so a
/// step in steady state allocates nothing. None is ever destroyed, which lets an Expression ask
/// whether its graph is still there.
class Workspace {
 public:
  /// A free workspace, if possible the one that this thread used last.
  static Workspace& acquire();
  void release();
  /// How many are lent out.
  static size_t active_count();
  /// Frees the memory of those that are not.
  static void release_idle_memory();

  /// Removes every node, and takes a new id.
  void start_graph();
  /// 0 while it is free.
  unsigned graph_id() const { return graph_id_.load(std::memory_order_relaxed); }

  /// Computes the nodes up to `node` that have no value yet.
  void evaluate(NodeId node);
  /// Likewise up to the node just added, which is removed if that throws: the user gets no
  /// Expression for it, so it must not stay to throw again.
  void evaluate_newest();
  /// Whether a node's value is not one of several, for the members of a population.
  bool has_one_value(NodeId node) const { return values.members_of(*tape.op(node).shape) == 1; }
  void require_one_value(const char* name, NodeId node) const {
    require(has_one_value(node), name, ": ", tape.op(node).name,
            " has one value for each member of the population; return it as the fitness, or read "
            "it with Rollout::forward or in ESTrainer::evaluate");
  }
  /// For a node that varies, the first member's.
  const Tensor& value(NodeId node);
  /// Host memory that is the node's own, for a copy of its values.
  std::vector<float>& host_copy(NodeId node) { return views_of(node).on_host; }
  void backward(NodeId root, bool full);
  bool has_gradient(NodeId node) const { return node < gradients_.reached(); }
  const Tensor& gradient(NodeId node);
  /// Forgets all values and gradients.
  void invalidate();
  void checkpoint() { checkpoints_.push_back({tape.mark(), tape.table.mark(), held_.count()}); }
  void revert();

  /// A plan that reaches from the first node without a value to `end`.
  const Plan& plan_forward(NodeId end);

  Tape tape;
  Evaluator values;
  /// Null unless the graph has a population.
  const Perturbation* perturbation = nullptr;
  /// One for each thread that runs slices of the population.
  std::vector<std::unique_ptr<Evaluator>> slice_values;
  /// For putting a node together.
  std::vector<NodeId> new_arguments;
  std::vector<const Shape*> new_shapes;

  bool scheduled = true;
  bool immediate = false;
  bool checked = false;

 private:
  /// The Tensors that users hold references to.
  struct Views {
    Tensor value, gradient;
    std::vector<float> on_host;
  };
  struct Checkpoint {
    Tape::Mark tape;
    OpTable::Mark table;
    size_t held;
  };

  Workspace();
  bool try_acquire();
  void end_graph();
  void release_memory() noexcept;
  template <class Visit>
  void for_each_arena(const Visit& visit);
  /// Runs `compute`. If that runs out of memory, frees what it can, for a smaller try to have.
  template <class Compute>
  void within_memory(const Compute& compute);
  void trim_if_short();
  void evaluate_to(NodeId end);
  Views& views_of(NodeId node);

  Planner planner_;
  Lifetimes lifetimes_;
  /// Large forward passes since the last backward pass.
  size_t forward_only_runs_ = 0;
  Backprop gradients_;
  HeldValues held_;
  std::vector<Checkpoint> checkpoints_;
  /// By node, in blocks that never move.
  std::vector<std::unique_ptr<Views[]>> views_;
  MemoryPolicy memory_policy_;
  /// Whether this graph has run out of memory.
  bool is_short_ = false;
  /// The one that was made before it.
  Workspace* older_ = nullptr;
  std::atomic<unsigned> graph_id_{0};
  std::atomic<bool> lent_{false};
};

}  // namespace dynet::detail
