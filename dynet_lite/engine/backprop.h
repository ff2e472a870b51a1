#pragma once

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "dynet_lite/devices/util/mutex.h"
#include "dynet_lite/engine/evaluator.h"

namespace dynet::detail {

/// The gradients of one loss. A buffer is overwritten by the first step that reaches it, so none is
/// zeroed only to be added to, and a node that no step reaches costs nothing.
class Backprop {
  struct Slot {
    float* v;
    /// The number of the last call that wrote it, or 0.
    uint32_t writer;
    bool needed;
  };

 public:
  /// A pass as an executable, and the state that it leaves.
  struct Recording {
    /// Whether the same parameters are frozen as when it was made.
    bool is_current() const {
      return std::ranges::all_of(updated, [](auto was) { return *was.first == was.second; });
    }

    Executable executable;
    std::vector<std::pair<const bool*, bool>> updated;
    std::vector<Slot> slots;
    uint32_t calls = 0;
    Arena::Mark level;
  };

  /// A node at which a gradient enters or leaves a part of a graph, and the memory of that.
  struct Terminal {
    NodeId node;
    float* gradient;
  };

  explicit Backprop(Evaluator& values) : values_(values), tape_(values.tape) {}

  /// Adds the gradient of `root` to the parameters. The plan reaches from 0 to the root. If it
  /// throws, no update will follow a part of that gradient. If `full`, the nodes that no parameter
  /// lies under get theirs too.
  void run(const Plan& plan, NodeId root, bool full);
  /// For the body of a loop: given the gradients of nodes that nothing reads, adds to those of
  /// leaves.
  void run_between(const Plan& plan, Span<Terminal> results, Span<Terminal> leaves);
  /// Records a run for a graph that is all on the CPU, and adds nothing yet.
  void record(const Plan& plan, NodeId root, Recording& recording);
  /// Runs a current recording. The values must lie where they did when it was made.
  void replay(const Recording& recording);
  /// Nodes below this have a gradient.
  NodeId reached() const { return static_cast<NodeId>(slots_.size()); }
  const float* gradient(NodeId node);
  void forget() { slots_.clear(); }
  /// Forgets the gradients and takes back their memory, between graphs.
  void reset();
  template <class Visit>
  void for_each_arena(const Visit& visit) {
    memory_.for_each(visit);
  }

 private:
  class BackwardCall;
  static constexpr uint32_t kNone = UINT32_MAX;

  /// A gradient that an op wrote to scratch memory, to be scattered to its nodes after the call.
  struct Scatter {
    size_t argument;
    const float* packed;
  };
  /// A list of the tasks with one op whose parameters still wait for their gradient.
  struct Deferred {
    Task task;
    uint32_t next;
  };

  /// Runs add(), which adds to the parameters' gradients, and takes that back if it throws.
  template <class Add>
  void as_one_pass(const Add& add);
  void begin_pass();
  void sweep(const Plan& plan);
  /// Gives the loss its gradient.
  void start(NodeId root);
  void find_needed(NodeId root, bool full);
  /// Throws if a gradient would pass through a value that came from other weights than the present.
  void require_same_weights(const char* name, bool full) const;
  void run_plan(const Plan& plan, NodeId root, bool full);
  void lay_out(const Plan& plan);
  void run_step(const Batch& step);
  void run_batch(const Batch& batch);
  void defer(const Batch& batch);
  void run_deferred(const Plan& plan);
  void add_to_parameters();
  /// Has the update refuse the gradient if the loss is NaN.
  void check_loss(NodeId root);
  void check_arguments(const Batch& batch);
  void compute_missing(bool full);
  enum class Part { kWhole, kRows };
  /// Runs add(), which adds to a parameter's gradient, with that locked for this pass.
  template <class Add>
  void add_to_gradient(ParameterStorageBase& parameter, Part part, const Add& add);
  /// The storage that takes a node's gradient, if it is a parameter that trains.
  ParameterStorageBase* trained_by(NodeId node) const;
  Device& device_of(NodeId node) const { return *tape_.op(node).shape->device; }
  /// Hands a node's buffer to the present call.
  Output claim(NodeId node);

  Evaluator& values_;
  const Tape& tape_;
  PerDevice<Arena> memory_;
  std::vector<Slot> slots_;
  uint32_t calls_ = 0;
  /// Whether absorbed nodes and parameters have their own gradients too.
  bool complete_ = false;
  std::vector<bool> missing_;
  /// A number that no other backward pass has, and the parameters that this one has added to.
  uint64_t pass_ = 0;
  std::vector<ParameterStorageBase*> opened_;
  std::unique_lock<Mutex> gradient_lock_;

  std::vector<Task> tasks_;
  std::vector<Scatter> scatters_;
  std::vector<Block> blocks_;
  std::vector<Deferred> deferred_;
  /// By Op::id; kNone but for `deferred_ops_`.
  std::vector<uint32_t> first_deferred_;
  std::vector<const Op*> deferred_ops_;
};

}  // namespace dynet::detail
