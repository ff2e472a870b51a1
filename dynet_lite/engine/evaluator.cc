#include "dynet_lite/engine/evaluator.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "dynet_lite/devices/tracer.h"
#include "dynet_lite/engine/bound_call.h"
#include "dynet_lite/engine/profile.h"
#include "dynet_lite/engine/routine_runner.h"
#include "dynet_lite/nodes/elementwise.h"
#include "dynet_lite/nodes/leaves.h"
#include "dynet_lite/nodes/products.h"
#include "dynet_lite/params/storage.h"

namespace dynet::detail {
namespace {

bool is_among(Evaluator::Nodes which, const Op& op) {
  return which == Evaluator::Nodes::kAll ||
         op.shape->varies == (which == Evaluator::Nodes::kVarying);
}

}  // namespace

Evaluator::Evaluator(const Tape& graph, const Settings& how) : tape(graph), settings(how) {}

Evaluator::~Evaluator() = default;

void Evaluator::for_each_arena(FunctionRef<void(Arena&)> visit) {
  memory_.for_each([&](Memory& memory) {
    visit(memory.scratch);
    visit(memory.planned.memory);
    visit(memory.on_demand.memory);
    visit(memory.population.memory());
  });
  for (const Runner& own : runners_) own.runner->for_each_arena(visit);
}

RoutineRunner& Evaluator::runner_of(const Routine& routine) {
  const auto known = std::ranges::find(runners_, routine.id, &Runner::id);
  if (known != runners_.end()) return *known->runner;
  std::erase_if(runners_, [](const Runner& own) { return own.routine.expired(); });
  runners_.push_back({routine.weak_from_this(), routine.id,
                      std::make_unique<RoutineRunner>(routine, routine.body)});
  return *runners_.back().runner;
}

void Evaluator::trace(Tracer& tracer, FunctionRef<void()> pass) { run_on({&tracer}, pass); }

void Evaluator::set_members(Members members) {
  members_ = members;
  memory_.for_each([](Memory& memory) { memory.has_members = false; });
}

Population& Evaluator::population(Device& device) {
  Memory& memory = memory_.on(device);
  if (!memory.has_members) memory.population.start(*settings.perturbation, members_);
  memory.has_members = true;
  return memory.population;
}

void Evaluator::begin_run(NodeId end) {
  const NodeId begin = evaluated();
  follow_weights();
  memory_.for_each([&](Memory& memory) { memory.planned.open(begin); });
  weight_reads.begin_run(begin);
  values_.resize(end);
  if (begin == 0) has_freed_ = false;
}

void Evaluator::run_slice(const Plan& plan, const Evaluator& common) {
  reset();
  values_ = common.values_;
  // Nodes that were computed before the plan begins have values for the whole population.
  const size_t skipped = members_.first - common.members_.first;
  for (NodeId node = 0; node < evaluated(); ++node) {
    if (values_[node] != nullptr && tape.op(node).shape->varies)
      values_[node] += skipped * tape.op(node).size();
  }
  load_leaves(plan, Nodes::kVarying);
  run_steps(plan, Nodes::kVarying);
}

void Evaluator::load_leaves(const Plan& plan, Nodes which) {
  for (const NodeId leaf : plan.leaves) {
    const auto& op = tape.op(leaf).as<LeafOp>();
    if (!is_among(which, op)) continue;
    const Load load{tape.node(leaf).source, *op.device, memory_for(op).planned.memory,
                    op.shape->varies ? &population(*op.device) : nullptr};
    values_[leaf] = in_op(tape.node(leaf).function, [&] { return op.load(load); });
    if (op.parameter != nullptr) weight_reads.add_leaf(leaf);
    if (settings.checked) check_value(leaf);
  }
}

void Evaluator::run_steps(const Plan& plan, Nodes which, const Lifetimes* lifetimes) {
  const bool checked = settings.checked;
  if (lifetimes != nullptr) {
    has_freed_ = true;
    memory_.for_each([](Memory& memory) { memory.free_list.clear(); });
  }
  for (size_t i = 0, next = 0; i < plan.steps.size(); i = next) {
    const Batch batch = plan.batch(plan.steps[i]);
    // The profile times each op by itself.
    next = i + (plan.steps[i].has_epilogue && !settings.profiled ? 2 : 1);
    if (!is_among(which, *batch.op)) continue;
    if (batch.op->kind == Op::Kind::kView) {
      run_view(batch);
    } else if (next == i + 1) {
      run_batch(batch, place(batch, i, lifetimes));
    } else {
      float* out = place(batch, i, lifetimes);
      const Batch epilogue = plan.batch(plan.steps[i + 1]);
      run_with_epilogue(batch, out, epilogue, place(epilogue, i + 1, lifetimes));
    }
    if (checked) check_value(batch.tasks[0].node);
    for (size_t done = i; lifetimes != nullptr && done < next; ++done)
      lifetimes->for_each_expired(done,
                                  [&](size_t step) { free_values(plan.batch(plan.steps[step])); });
  }
}

inline float* Evaluator::place(const Batch& batch, size_t step, const Lifetimes* lifetimes) {
  Memory& memory = memory_for(*batch.op);
  if (lifetimes != nullptr && lifetimes->is_transient(step))
    return memory.free_list.allocate(floats_of(batch), memory.planned.memory);
  return memory.planned.memory.floats(floats_of(batch));
}

float* Evaluator::give_memory(NodeId node) {
  float* memory = memory_for(tape.op(node)).planned.memory.floats(size_of(node));
  values_[node] = memory;
  return memory;
}

void Evaluator::free_values(const Batch& batch) {
  float* block = const_cast<float*>(values_[batch.tasks[0].node]);
  memory_for(*batch.op).free_list.free(block, floats_of(batch));
  for (const Task& task : batch.tasks) values_[task.node] = nullptr;
}

void Evaluator::restore(const Plan& plan) {
  if (!std::exchange(has_freed_, false)) return;
  const auto lacks_value = [&](const Task& task) { return values_[task.node] == nullptr; };
  for (const Plan::Step& step : plan.steps) {
    const Batch batch = plan.batch(step);
    if (std::all_of(batch.tasks.begin(), batch.tasks.end(), lacks_value))
      run_batch(batch, memory_for(*batch.op).on_demand.open(0).floats(floats_of(batch)));
  }
}

void Evaluator::assign(const Batch& batch, const float* out) {
  const size_t length = batch.op->size() * members_of(*batch.op->shape);
  for (size_t i = 0; i < batch.tasks.size(); ++i) values_[batch.tasks[i].node] = out + i * length;
}

void Evaluator::run_view(const Batch& batch) {
  for (size_t i = 0; i < batch.tasks.size(); ++i)
    values_[batch.tasks[i].node] = value(batch.operand(i, 0));
}

void Evaluator::run_batch(const Batch& batch, float* out) {
  const Op& op = *batch.op;
  const size_t count = batch.tasks.size();
  const size_t length = op.size() * members_of(*op.shape);
  const ProfileScope profile(*this, batch, Pass::kForward);
  if (runs_apart(batch)) {
    for (size_t i = 0; i < count; ++i)
      ForwardCall(*this, batch.part(i, 1)).forward(out + i * length);
  } else {
    ForwardCall(*this, batch).forward(out);
  }
  assign(batch, out);
}

void Evaluator::run_with_epilogue(const Batch& product, float* out, const Batch& epilogue,
                                  float* result) {
  assign(product, out);
  ForwardCall first(*this, product);
  ForwardCall second(*this, epilogue);
  first.out = out;
  second.out = result;
  first.device.multiply_and_run(product.op->as<AffineOp>().product(first),
                                epilogue.op->as<ElementwiseOp>().program(second));
  assign(epilogue, result);
}

// This recurses no deeper than a fused formula, times the longest chain of transient steps.
[[gnu::noinline]] const float* Evaluator::compute(NodeId node) {
  if (tape.op(node).kind == Op::Kind::kView) return values_[node] = value(tape.viewed(node));
  const SingleTask task(tape, node);
  run_batch(task.batch(), memory_for(tape.op(node)).on_demand.open(node).floats(size_of(node)));
  return values_[node];
}

void Evaluator::replay(const Executable& executable) {
  if constexpr (Arena::kHasGuards) for_each_arena([](Arena& arena) { arena.drop_guards(); });
  executable.run();
}

void Evaluator::save(Addresses& addresses) {
  addresses.values = values_;
  addresses.level = memory_.on(host_device()).planned.memory.mark();
}

bool Evaluator::has(const Addresses& addresses) {
  const Arena::Mark level = memory_.on(host_device()).planned.memory.mark();
  return level.chunk == addresses.level.chunk && level.used == addresses.level.used &&
         values_ == addresses.values;
}

void Evaluator::resume(const Addresses& addresses) {
  values_ = addresses.values;
  memory_.on(host_device()).planned.memory.rewind(addresses.level);
}

bool Evaluator::has_all(const Plan& plan) const {
  return std::ranges::all_of(plan.tasks,
                             [&](const Task& task) { return values_[task.node] != nullptr; });
}

void Evaluator::follow_weights() {
  const uint64_t now = weight_clock.load(std::memory_order_relaxed);
  if (followed_ == now) return;
  for (const NodeId leaf : weight_reads.leaves()) {
    if (tape.op(leaf).parameter->version() > followed_) reload_table(leaf);
  }
  followed_ = now;
}

void Evaluator::reload_table(NodeId leaf) {
  const Op& op = tape.op(leaf);
  const float* stored = op.parameter->whole_values().v;
  const float decay = op.parameter->pending_decay;
  if (values_[leaf] == stored) {
    if (decay == 1) return;
    values_[leaf] = memory_for(op).on_demand.open(leaf).floats(op.size());
  }
  scale(*op.device, stored, decay, const_cast<float*>(values_[leaf]), op.size());
  for (NodeId node = leaf + 1; node < evaluated(); ++node) {
    if (tape.viewed(node) == leaf) values_[node] = values_[leaf];
  }
}

bool Evaluator::owns_value(NodeId node) {
  const Memory& memory = memory_for(tape.op(node));
  return memory.planned.memory.owns(value(node)) || memory.on_demand.memory.owns(value(node));
}

// Masks are minus infinity. They come in as data or constants, and may reach anything but a loss.
void Evaluator::check_value(NodeId node) {
  const auto is_finite = [&](NodeId other) {
    const Shape& shape = *tape.op(other).shape;
    const bool has_numbers = shape.holds_floats() || shape.type == DType::kScalar;
    return !has_numbers || all_finite(*shape.device, value(other), size_of(other));
  };
  const Op& op = tape.op(node);
  if (op.type != DType::kFloat || is_finite(node)) return;
  const bool is_leaf = op.kind == Op::Kind::kLeaf;
  const bool is_masked = is_leaf || !std::ranges::all_of(tape.arguments(node), is_finite);
  const bool may_be_positive = !is_leaf && op.dim().batch_size() > 1;
  const HostView<float> host(*op.shape->device, values_[node], size_of(node));
  const auto is_allowed = [&](float x) { return may_be_positive ? !std::isnan(x) : x < INFINITY; };
  if (is_masked && std::all_of(host.data(), host.data() + size_of(node), is_allowed)) return;
  fail<std::runtime_error>("NaN or Inf detected in the value of ", tape.describe(node),
                           "; it is the first node to have one, so check its arguments");
}

void Evaluator::revert(NodeId count) {
  if (count < evaluated()) values_.resize(count);
  weight_reads.revert(count);
  memory_.for_each([&](Memory& memory) {
    memory.planned.revert(count);
    memory.on_demand.revert(count);
  });
}

void Evaluator::retire() {
  values_.clear();
  weight_reads.revert(0);
  memory_.for_each([](Memory& memory) {
    memory.planned.retire();
    memory.on_demand.retire();
  });
}

void Evaluator::reset() {
  retire();
  blocks_.clear();
  memory_.for_each([](Memory& memory) {
    memory.planned.memory.reset();
    memory.on_demand.memory.reset();
    memory.scratch.reset();
    memory.has_members = false;
  });
}

void ForwardCall::forward(float* to) {
  const Op& op = *batch.op;
  const char* function = evaluator.tape.node(batch.tasks[0].node).function;
  out = is_here(*op.shape->device) ? to : scratch.floats(copies * op.size());
  if (evaluator.is_capturing()) {
    Executable* executable = evaluator.recording();
    if (executable == nullptr) return trace(function);
    if (op.is_opaque()) return record_forward(*this, op, function, *executable);
  }
  in_op(function, [&] { op.forward(*this); });
  if (out != to) copy_between(*op.shape->device, to, device, out, copies * op.size());
}

[[gnu::noinline]] void ForwardCall::trace(const char* function) {
  dynamic_cast<Tracer&>(device).function = function;
  in_op(function, [&] { batch.op->trace(*this); });
}

const float* ForwardCall::x(size_t i) {
  const Shape& shape = *batch.op->arguments[i];
  const bool alone = copies == 1 || batch.op->shares(i) || (nodes == 1 && shape.varies);
  if (alone && is_here(*shape.device)) return evaluator.value(batch.operand(0, i));
  if (i >= kRemembered) return fetch_argument(i);
  if (xs_[i] == nullptr) xs_[i] = fetch_argument(i);
  return xs_[i];
}

const uint32_t* ForwardCall::host_indices(size_t i) {
  Device& home = *batch.op->arguments[i]->device;
  if (is_here(home)) return indices(i);
  if (!host_scope_) host_scope_.emplace(evaluator.scratch(home));
  return reinterpret_cast<const uint32_t*>(gather_argument(i));
}

std::optional<float> ForwardCall::common_scalar(size_t i) {
  if (evaluator.recording() != nullptr && !evaluator.settings.compiled) return std::nullopt;
  const auto bits = [&](size_t task) {
    return std::bit_cast<uint32_t>(*evaluator.value(batch.operand(task, i)));
  };
  const uint32_t first = bits(0);
  for (size_t task = 1; task < nodes; ++task) {
    if (bits(task) != first) return std::nullopt;
  }
  return std::bit_cast<float>(first);
}

// An argument that an op shares lies on the op's device, and so does not come here.
[[gnu::noinline]] const float* ForwardCall::fetch_argument(size_t i) {
  const Shape& shape = *batch.op->arguments[i];
  const size_t count = !shape.varies && batch.op->takes_once(i) ? nodes : copies;
  return fetch(*shape.device, count * shape.size, [&] { return gather_argument(i); });
}

const float* ForwardCall::gather_argument(size_t i) {
  const Shape& shape = *batch.op->arguments[i];
  Device& home = *shape.device;
  const auto operand = [&](size_t task) { return evaluator.value(batch.operand(task, i)); };
  if (copies == nodes || shape.varies || batch.op->takes_once(i)) {
    return evaluator.contiguous(home, nodes, shape.size * evaluator.members_of(shape), operand);
  }
  const size_t members = copies / nodes;
  float* repeated = evaluator.scratch(home).floats(copies * shape.size);
  for (size_t task = 0; task < nodes; ++task) {
    const Output to{repeated + task * members * shape.size};
    home.move({operand(task), 0, to, shape.size, shape.size, members});
  }
  return repeated;
}

const float* ForwardCall::y() {
  return results([&](size_t task) { return evaluator.value(batch.tasks[task].node); });
}

}  // namespace dynet::detail
