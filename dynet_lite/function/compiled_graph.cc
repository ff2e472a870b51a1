#include "dynet_lite/function/compiled_graph.h"

#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/float_mode.h"
#include "dynet_lite/engine/planner.h"
#include "dynet_lite/nodes/leaves.h"

namespace dynet::detail {
namespace {

/// True of a dense parameter, and of an input on the CPU.
bool stays_in_place(const LeafOp& op) {
  if (op.is_parameter()) return op.parameter->table == nullptr;
  return op.traits().is_constant && op.device == &host_device();
}

}  // namespace

CompiledGraph::CompiledGraph(const Tape& source, const Signature& signature, bool trains)
    : subgraph(source, signature),
      trains_(trains),
      is_on_host_(subgraph.tape.is_on_host(subgraph.tape.size())) {
  // What kernels need unless their work is large.
  constexpr size_t kScratchFloats = 256 << 10;
  kernel_scratch.reserve(kScratchFloats);
  thread_count();  // The first call reads files.

  Tape& tape = subgraph.tape;
  for (const NodeId node : subgraph.signature.inputs)
    inputs.push_back({*tape.op(node).shape, tape.node(node).source});
  for (const NodeId node : subgraph.signature.outputs)
    outputs.push_back({*tape.op(node).shape, nullptr});
  for (const NodeId leaf : subgraph.variable_leaves) {
    if (!stays_in_place(tape.op(leaf).as<LeafOp>())) loaded_leaves_.push_back(leaf);
  }

  const FloatModeScope mode;
  const NoiseScope keeps_the_threads_keys(0);
  const NodeId first = subgraph.first_variable;
  Planner planner;
  const Plan constants = planner.plan_once(tape, 0, first, Schedule::kFusedAndBatched);
  values_.run(constants, first, Evaluator::Nodes::kAll);
  plan_ = planner.plan_once(tape, first, tape.size(), Schedule::kFusedAndBatched);
  if (!trains_) lifetimes_.find(tape, plan_, tape.size());
  mark_reads();
  load_leaves();
  if (is_on_host_) record();
}

void CompiledGraph::mark_reads() const {
  for (const auto& [weights, trains] : subgraph.signature.reads) weights->mark_read(trains);
}

void CompiledGraph::load_leaves() {
  const Tape& tape = subgraph.tape;
  leaf_memory_.for_each([](Arena& memory) { memory.reset(); });
  for (const NodeId leaf : loaded_leaves_) {
    const auto& op = tape.op(leaf).as<LeafOp>();
    const Load load{tape.node(leaf).source, *op.device, leaf_memory_.on(*op.device), nullptr};
    const float* value = in_op(tape.node(leaf).function, [&] { return op.load(load); });
    if (value == values_.value(leaf)) continue;
    // A table moves when a decay is pending.
    values_.rebind(leaf, value);
    is_recorded_ = false;
  }
}

void CompiledGraph::run_plan() {
  values_.revert(subgraph.first_variable);
  values_.run(plan_, root() + 1, Evaluator::Nodes::kAll, trains_ ? nullptr : &lifetimes_);
  for (size_t i = 0; i < outputs.size(); ++i)
    outputs[i].value = values_.value(subgraph.signature.outputs[i]);
}

void CompiledGraph::record() {
  is_recorded_ = false;
  values_.record(forward_, [&] { run_plan(); });
  if (trains_) gradients_.record(plan_, root(), backward_);
  is_recorded_ = true;
}

void CompiledGraph::forward() {
  mark_step();
  // Only an update clears the marks, and it advances the clock.
  const uint64_t now = weight_clock.load(std::memory_order_relaxed);
  if (std::exchange(marked_at_, now) != now) mark_reads();
  if (!loaded_leaves_.empty()) load_leaves();
  if (!is_on_host_) return run_plan();
  if (!is_recorded_ || !backward_.is_current()) record();
  values_.replay(forward_);
}

void CompiledGraph::backward() {
  if (is_on_host_) return gradients_.replay(backward_);
  gradients_.run(plan_, root(), false);
}

}  // namespace dynet::detail
