#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/recorder.h"
#include "dynet_lite/devices/util/scope_exit.h"
#include "dynet_lite/engine/free_list.h"
#include "dynet_lite/engine/lifetimes.h"
#include "dynet_lite/engine/per_device.h"
#include "dynet_lite/engine/plan.h"
#include "dynet_lite/engine/settings.h"
#include "dynet_lite/engine/value_pool.h"
#include "dynet_lite/engine/weight_reads.h"
#include "dynet_lite/nodes/population.h"

namespace dynet::detail {

class Routine;
class RoutineRunner;
class Tracer;

/// The values of a tape's nodes, for the whole graph or for one slice of its population.
class Evaluator {
 public:
  enum class Nodes { kAll, kCommon, kVarying };
  /// Where the values lie, in a graph that is all on the CPU.
  struct Addresses {
    std::vector<const float*> values;
    Arena::Mark level;
  };

  Evaluator(const Tape& graph, const Settings& how);
  ~Evaluator();

  /// From now on, a node that varies has a value for each of these members.
  void set_members(Members members);
  Members members() const { return members_; }
  Population& population(Device& device);
  Arena& scratch(Device& device) { return memory_.on(device).scratch; }

  /// Nodes below this have been computed, or can be on demand.
  NodeId evaluated() const { return static_cast<NodeId>(values_.size()); }
  /// Computes a plan that reaches from `evaluated()` to `end`. Without lifetimes it keeps every
  /// value.
  void run(const Plan& plan, NodeId end, Nodes which, const Lifetimes* lifetimes = nullptr) {
    run_with(plan, end, which, [&] { run_steps(plan, which, lifetimes); });
  }
  /// Loads the leaves of such a plan, and has compute() give the other nodes their values.
  template <class Compute>
  void run_with(const Plan& plan, NodeId end, Nodes which, const Compute& compute) {
    const NodeId begin = evaluated();
    begin_run(end);
    try {
      load_leaves(plan, which);
      compute();
    } catch (...) {
      revert(begin);
      throw;
    }
  }
  /// Starts with the values that where(leaf) points to, for the nodes before `end`.
  template <class Where>
  void bind(NodeId end, const Where& where) {
    begin_run(end);
    for (NodeId leaf = 0; leaf < end; ++leaf)
      values_[leaf] = static_cast<const float*>(where(leaf));
  }
  /// New memory for the value of a node that is not computed by a plan.
  float* give_memory(NodeId node);
  void run_steps(const Plan& plan, Nodes which, const Lifetimes* lifetimes = nullptr);
  /// Computes those steps again whose values a run with lifetimes freed, in batches rather than
  /// one by one on demand.
  void restore(const Plan& plan);
  /// Computes the varying nodes for `members()`, from the values in `common`.
  void run_slice(const Plan& plan, const Evaluator& common);

  /// Makes `executable` do what pass() does through this evaluator, which must be all on the CPU.
  /// The nodes get their memory, but no value until the executable runs.
  template <class Pass>
  void record(Executable& executable, const Pass& pass) {
    executable.clear();
    Recorder recorder(executable);
    run_on({&recorder, &executable}, pass);
  }
  /// Has a tracer take the primitives of pass(), as a recording does.
  void trace(Tracer& tracer, FunctionRef<void()> pass);
  /// Has the primitives of pass() go where those of another evaluator do.
  void run_for(const Evaluator& outer, FunctionRef<void()> pass) { run_on(outer.capture_, pass); }
  /// Whether it is recording or tracing.
  bool is_capturing() const { return capture_.device != nullptr; }
  /// Null unless it is recording.
  Executable* recording() const { return capture_.executable; }
  /// What takes the primitives that are meant for a device.
  Device& executor(Device& device) const { return is_capturing() ? *capture_.device : device; }
  /// Calls step(), in its turn among the primitives.
  template <class Step>
  void perform(const Step& step) const {
    recording() != nullptr ? recording()->add(step) : step();
  }
  /// Runs what it has recorded.
  void replay(const Executable& executable);
  void save(Addresses& addresses);
  bool has(const Addresses& addresses);
  /// Takes addresses that it has had before, for an executable to fill.
  void resume(const Addresses& addresses);
  /// Whether every task of a plan has its value, so that none would be computed on demand.
  bool has_all(const Plan& plan) const;

  /// Brings up to date the tables that cannot be read in place, as a decay is pending.
  void follow_weights();

  /// For a node that varies, every member's value.
  const float* value(NodeId node) {
    return values_[node] != nullptr ? values_[node] : compute(node);
  }
  size_t members_of(const Shape& shape) const { return shape.varies ? members_.count : 1; }
  /// The number of floats in `value(node)`.
  size_t size_of(NodeId node) const {
    return tape.op(node).size() * members_of(*tape.op(node).shape);
  }
  /// Whether a node's value lies in this evaluator's memory, rather than being read in place.
  bool owns_value(NodeId node);
  /// Reads a node's value there from now on.
  void rebind(NodeId node, const float* value) { values_[node] = value; }

  /// Forgets the values of the nodes from `count` on.
  void revert(NodeId count);
  /// Forgets all values, between graphs.
  void reset();
  /// Forgets all values, but leaves their memory alone until `reset`.
  void retire();
  void for_each_arena(FunctionRef<void(Arena&)> visit);
  /// It lasts as long as the routine.
  RoutineRunner& runner_of(const Routine& routine);

  /// `count` blocks of `length` floats on a device as one array: where they are if they lie in
  /// order, else gathered in its scratch.
  template <class BlockAt>
  const float* contiguous(Device& device, size_t count, size_t length, const BlockAt& block_at) {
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
    float* packed = scratch(device).floats(count * length);
    executor(device).gather({blocks_.data() + base, count}, length, packed);
    blocks_.resize(base);
    return packed;
  }

  const Tape& tape;
  const Settings& settings;
  WeightReads weight_reads{tape};

 private:
  struct Memory {
    explicit Memory(Device& device)
        : scratch(device), planned(device), on_demand(device), population(device) {}

    Arena scratch;
    /// Apart, because an early node may be computed on demand in the middle of later ones.
    ValuePool planned, on_demand;
    FreeList free_list;
    Population population;
    /// Whether `population` is for the present members.
    bool has_members = false;
  };

  /// A Recorder and its executable, or a Tracer.
  struct Capture {
    Device* device = nullptr;
    Executable* executable = nullptr;
  };
  struct Runner {
    std::weak_ptr<const Routine> routine;
    uint64_t id;
    std::unique_ptr<RoutineRunner> runner;
  };

  template <class Pass>
  void run_on(Capture capture, const Pass& pass) {
    capture_ = capture;
    const ScopeExit stop([&] { capture_ = {}; });
    pass();
  }
  Memory& memory_for(const Op& op) { return memory_.on(*op.shape->device); }
  size_t floats_of(const Batch& batch) const {
    return batch.tasks.size() * batch.op->size() * members_of(*batch.op->shape);
  }
  void begin_run(NodeId end);
  void load_leaves(const Plan& plan, Nodes which);
  /// Memory for the result of a step.
  float* place(const Batch& batch, size_t step, const Lifetimes* lifetimes);
  void free_values(const Batch& batch);
  /// Takes `out` for the values of a batch.
  void assign(const Batch& batch, const float* out);
  void run_view(const Batch& batch);
  void run_batch(const Batch& batch, float* out);
  void run_with_epilogue(const Batch& product, float* out, const Batch& epilogue, float* result);
  const float* compute(NodeId node);
  void reload_table(NodeId leaf);
  void check_value(NodeId node);

  /// Null for a node that was absorbed or freed, or is computed on demand, until it is asked for.
  std::vector<const float*> values_;
  PerDevice<Memory> memory_;
  Members members_;
  std::vector<const float*> blocks_;
  /// Whether a run has freed values since the evaluator last started over.
  bool has_freed_ = false;
  /// The time, on the weight clock, up to which the parameters' leaves are right.
  uint64_t followed_ = 0;
  Capture capture_;
  std::vector<Runner> runners_;
};

/// A Call on a batch's values.
class ForwardCall : public Call {
 public:
  [[gnu::always_inline]] ForwardCall(Evaluator& values, const Batch& tasks)
      : Call(values.executor(*tasks.op->device), values.scratch(*tasks.op->device),
             tasks.op->shape->varies ? &values.population(*tasks.op->device) : nullptr,
             tasks.tasks.size(), tasks.tasks.size() * values.members_of(*tasks.op->shape)),
        evaluator(values),
        batch(tasks),
        scratch_scope_(scratch) {}

  /// Computes the batch into memory of the device on which its nodes lie.
  void forward(float* to);

  const float* x(size_t i) final;
  const uint32_t* host_indices(size_t i) final;
  std::optional<float> common_scalar(size_t i) final;
  const float* y() final;
  const float* dy() override { return nullptr; }
  bool wants(size_t /*i*/) const override { return false; }
  Output dx(size_t /*i*/) override { return {}; }
  /// Those of the first node.
  Span<NodeId> operands() const {
    return {batch.operands + batch.tasks[0].first_operand, batch.op->arity()};
  }

  Evaluator& evaluator;

 protected:
  bool is_here(const Device& home) const { return &home == batch.op->device; }
  /// The `count` floats that `find()` gives on the device `home`, in memory of the call's device.
  template <class Find>
  const float* fetch(Device& home, size_t count, const Find& find) {
    if (is_here(home)) return find();
    const ArenaScope scope(evaluator.scratch(home));
    float* copy = scratch.floats(count);
    copy_between(device, copy, home, find(), count);
    return copy;
  }
  /// The results or their gradients as one array, given where each task's lies.
  template <class BlockAt>
  const float* results(const BlockAt& block_at) {
    Device& home = *batch.op->shape->device;
    if (nodes == 1 && is_here(home)) return block_at(0);
    const size_t size = batch.op->size();
    return fetch(home, nodes * size,
                 [&] { return evaluator.contiguous(home, nodes, size, block_at); });
  }

  const Batch batch;

 private:
  static constexpr size_t kRemembered = 3;

  void trace(const char* function);
  const float* fetch_argument(size_t i);
  /// On the argument's own device.
  const float* gather_argument(size_t i);

  ArenaScope scratch_scope_;
  /// For `host_indices` on another device.
  std::optional<ArenaScope> host_scope_;
  const float* xs_[kRemembered] = {};
};

}  // namespace dynet::detail
