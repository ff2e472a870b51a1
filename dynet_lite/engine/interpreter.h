#pragma once

#include <memory>
#include <vector>

#include "dynet_lite/devices/tensor.h"
#include "dynet_lite/engine/backprop.h"
#include "dynet_lite/engine/held_values.h"
#include "dynet_lite/engine/planner.h"
#include "dynet_lite/engine/replayer.h"
#include "dynet_lite/engine/routine.h"
#include "dynet_lite/engine/slices.h"

namespace dynet::detail {

/// Computes the values and gradients of a tape as they are asked for: it plans what is missing, and
/// runs that plan.
class Interpreter {
 public:
  Interpreter(Tape& tape, const Settings& settings) : tape_(tape), settings_(settings) {}

  /// Starts on an empty tape, with the population that the settings now name.
  void reset();
  /// Forgets all values and gradients.
  void invalidate();
  /// Computes the nodes up to `node` that have no value yet.
  void evaluate(NodeId node);
  /// A plan that reaches from the first node without a value to `end`.
  const Plan& plan_forward(NodeId end);
  Evaluator& evaluator() { return values_; }

  /// Whether a node's value is not one of several, for the members of a population.
  bool has_one_value(NodeId node) const { return values_.members_of(*tape_.op(node).shape) == 1; }
  /// Good for as long as the node is. For a node that varies, it is the first member's. Indices
  /// come as a copy in floats.
  const Tensor& value(NodeId node);
  /// Every member's value, one after the other in host memory.
  const float* member_values(NodeId node);
  /// Computes a node anew, as a step of a simulation. If the members are small, that is compiled
  /// when it comes again, and the nodes under it are then computed only on demand.
  void step_members(NodeId node);
  /// Throws unless a node is one float for each example, as a loss or a fitness must be.
  void check_scalar(NodeId node, const char* role) const;
  /// Computes a scalar for every member, summed over its minibatch. Common work is done once.
  void evaluate_members(NodeId scalar, FitnessArray fitness);

  void backward(NodeId root, bool full);
  bool has_gradient(NodeId node) const { return node < gradients_.reached(); }
  const Tensor& gradient(NodeId node);

  /// `revert` removes the nodes that were added since the matching `checkpoint`.
  void checkpoint() { checkpoints_.push_back({tape_.mark(), tape_.table.mark(), held_.count()}); }
  void revert();
  /// Removes the nodes from `first` on, which the user has not seen.
  void discard(NodeId first);

  /// Takes back all memory for the next graph, and says how many bytes this one needed at most.
  size_t take_peak();
  bool ran_out_of_memory() const { return ran_out_of_memory_; }

  Routines routines;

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
  /// A node that step_members has computed in this graph.
  struct MemberStep {
    NodeId node = 0;
    uint32_t epoch = 0;
    size_t calls = 0;
    /// The weight clock when the kernel last read its weights.
    uint64_t weights_read_at = 0;
    std::shared_ptr<const Routine> routine;
    std::vector<NodeId> arguments;
  };

  template <class Visit>
  void for_each_arena(const Visit& visit);
  /// Runs `compute`. If that runs out of memory, frees what it can, for a smaller try to have.
  template <class Compute>
  void within_memory(const Compute& compute);
  void trim_if_short();
  void evaluate_to(NodeId end);
  const Tensor& indices_as_floats(NodeId node);
  Views& views_of(NodeId node);

  Tape& tape_;
  const Settings& settings_;
  Planner planner_;
  Lifetimes lifetimes_;
  Evaluator values_{tape_, settings_};
  Slices slices_;
  Backprop gradients_{values_};
  Replayer replayer_{values_, gradients_};
  HeldValues held_{values_};
  /// Large forward passes since the last backward pass.
  size_t forward_only_runs_ = 0;
  std::vector<Checkpoint> checkpoints_;
  MemberStep step_;
  /// By node, in blocks that never move.
  std::vector<std::unique_ptr<Views[]>> views_;
  bool ran_out_of_memory_ = false;
};

}  // namespace dynet::detail
