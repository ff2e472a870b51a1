#include "dynet_lite/engine/backprop.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <iterator>

#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/program.h"
#include "dynet_lite/engine/bound_call.h"
#include "dynet_lite/engine/profile.h"
#include "dynet_lite/params/storage.h"

namespace dynet::detail {
namespace {

/// A product of fewer columns spends more time on the weight's gradient than on arithmetic.
constexpr size_t kWideProduct = 48;
/// Deferred columns gathered at a time, so that they stay in cache.
constexpr size_t kDeferredColumns = 384;

std::atomic<uint64_t> backward_passes{0};

}  // namespace

template <class Add>
void Backprop::add_to_gradient(ParameterStorageBase& parameter, Part part, const Add& add) {
  const bool locks = !values_.settings.compiled;
  // So that a recording, which opens as many, need not allocate.
  if (values_.recording() != nullptr) opened_.push_back(&parameter);
  values_.perform([this, &parameter, part, locks] {
    opened_.push_back(&parameter);
    if (locks) gradient_lock_ = std::unique_lock(parameter.gradient_mutex);
    parameter.begin_backward(pass_);
    if (part == Part::kWhole) parameter.mark_whole_gradient();
  });
  add();
  if (locks) values_.perform([this] { gradient_lock_.unlock(); });
}

class Backprop::BackwardCall final : public ForwardCall {
 public:
  BackwardCall(Backprop& owner, const Batch& tasks)
      : ForwardCall(owner.values_, tasks), owner_(owner) {}

  /// The gradients that go to buffers of the graph.
  void run_for_nodes() {
    const Op& op = *batch.op;
    for (size_t i = 0; i < std::min<size_t>(op.arity(), kListed); ++i)
      wanted_ |= uint32_t{any_node_wants(i)} << i;
    if (wanted_ == 0 && op.arity() <= kListed && (!op.trains || owner_.complete_)) return;
    ++owner_.calls_;
    owner_.scatters_.clear();
    if (Executable* executable = evaluator.recording(); executable != nullptr && op.is_opaque()) {
      record_backward(*this, op, *executable);
    } else {
      op.backward(*this);
    }
    for (const Scatter& scatter : owner_.scatters_) finish(scatter);
  }

  /// Those that go straight to shared parameters, each under its lock.
  void run_for_parameters() {
    for (size_t i = 0; batch.op->shared_arguments >> i != 0 && i < batch.op->arity(); ++i) {
      parameter_ = shared_parameter(i);
      if (parameter_ == nullptr) continue;
      wanted_ = 1U << i;
      owner_.add_to_gradient(*parameter_, Part::kWhole, [&] { batch.op->backward(*this); });
    }
  }

  const float* dy() override {
    if (dy_ != nullptr) return dy_;
    return dy_ = results([&](size_t task) { return owner_.slots_[batch.tasks[task].node].v; });
  }

  bool wants(size_t i) const override {
    return i < kListed ? (wanted_ >> i & 1) != 0 : any_node_wants(i);
  }

  Output dx(size_t i) override {
    if (parameter_ != nullptr) return {parameter_->whole_gradient().v, true};
    const size_t count = tasks_of(i);
    if (!is_here(*batch.op->arguments[i]->device) || !is_contiguous(i, count))
      return via_scratch(i, count);
    for (size_t task = 1; task < count; ++task) owner_.claim(batch.operand(task, i));
    return owner_.claim(batch.operand(0, i));
  }

 private:
  static constexpr size_t kListed = 32;

  size_t tasks_of(size_t i) const { return batch.op->shares(i) ? 1 : nodes; }

  ParameterStorageBase* shared_parameter(size_t i) const {
    return batch.op->shares(i) && !owner_.complete_ ? owner_.trained_by(batch.operand(0, i))
                                                    : nullptr;
  }

  bool takes_gradient(NodeId node) const {
    return owner_.slots_[node].needed && (!owner_.complete_ || owner_.missing_[node]);
  }

  bool any_node_wants(size_t i) const {
    if (shared_parameter(i) != nullptr) return false;
    for (size_t task = 0; task < nodes; ++task) {
      if (takes_gradient(batch.operand(task, i))) return true;
    }
    return false;
  }

  /// Whether the op can write these gradients in place: they form one array, that all of it or
  /// none has been written, and that this call does not hold already.
  bool is_contiguous(size_t i, size_t count) const {
    const Slot& first = owner_.slots_[batch.operand(0, i)];
    if (count == 1) return first.needed && first.writer != owner_.calls_;
    if (first.v == nullptr) return false;
    for (size_t task = 0; task < count; ++task) {
      const Slot& slot = owner_.slots_[batch.operand(task, i)];
      if (slot.writer == owner_.calls_ || (slot.writer == 0) != (first.writer == 0)) return false;
      if (!slot.needed || slot.v != first.v + task * batch.op->x_size(i)) return false;
    }
    return true;
  }

  [[gnu::noinline]] Output via_scratch(size_t i, size_t count) {
    float* packed = scratch.floats(count * batch.op->x_size(i));
    owner_.scatters_.push_back({i, packed});
    return {packed, false};
  }

  [[gnu::noinline]] void finish(const Scatter& scatter) {
    owner_.blocks_.clear();
    for (size_t task = 0; task < tasks_of(scatter.argument); ++task) {
      const NodeId node = batch.operand(task, scatter.argument);
      if (takes_gradient(node)) owner_.blocks_.push_back({owner_.claim(node), task});
    }
    const Shape& shape = *batch.op->arguments[scatter.argument];
    if (is_here(*shape.device)) return device.scatter(scatter.packed, shape.size, owner_.blocks_);
    Arena& there = evaluator.scratch(*shape.device);
    const ArenaScope scope(there);
    float* carried = there.floats(nodes * shape.size);
    copy_between(*shape.device, carried, device, scatter.packed, nodes * shape.size);
    shape.device->scatter(carried, shape.size, owner_.blocks_);
  }

  Backprop& owner_;
  const float* dy_ = nullptr;
  /// As bits, which of the first kListed arguments are wanted.
  uint32_t wanted_ = 0;
  /// Not null while its gradient, and no other, is written.
  ParameterStorageBase* parameter_ = nullptr;
};

ParameterStorageBase* Backprop::trained_by(NodeId node) const {
  const Op& op = tape_.op(node);
  return op.is_parameter() && op.trains && op.parameter->updated ? op.parameter : nullptr;
}

inline Output Backprop::claim(NodeId node) {
  Slot& slot = slots_[node];
  if (slot.v == nullptr) slot.v = memory_.on(device_of(node)).floats(tape_.op(node).size());
  return {slot.v, std::exchange(slot.writer, calls_) != 0};
}

void Backprop::reset() {
  forget();
  memory_.for_each([](Arena& memory) { memory.reset(); });
}

template <class Add>
void Backprop::as_one_pass(const Add& add) {
  pass_ = ++backward_passes;
  opened_.clear();
  try {
    add();
  } catch (...) {
    gradient_lock_ = {};
    for (ParameterStorageBase* parameter : opened_) {
      const std::lock_guard lock(parameter->gradient_mutex);
      parameter->undo_backward(pass_);
    }
    throw;
  }
}

void Backprop::run(const Plan& plan, NodeId root, bool full) {
  as_one_pass([&] { run_plan(plan, root, full); });
}

void Backprop::record(const Plan& plan, NodeId root, Recording& recording) {
  opened_.clear();
  values_.record(recording.executable, [&] { run_plan(plan, root, false); });
  recording.updated.clear();
  for (NodeId node = 0; node <= root; ++node) {
    const Op& op = tape_.op(node);
    if (op.trains) recording.updated.emplace_back(&op.parameter->updated, op.parameter->updated);
  }
  recording.slots = slots_;
  recording.calls = calls_;
  recording.level = memory_.on(host_device()).mark();
}

void Backprop::replay(const Recording& recording) {
  Arena& memory = memory_.on(host_device());
  memory.rewind(recording.level);
  if constexpr (Arena::kHasGuards) memory.drop_guards();
  slots_ = recording.slots;
  calls_ = recording.calls;
  complete_ = false;
  as_one_pass([&] { values_.replay(recording.executable); });
}

inline void Backprop::begin_pass() {
  memory_.for_each([](Arena& memory) { memory.reset(); });
  calls_ = 1;
  complete_ = false;
  deferred_.clear();
  if (!deferred_ops_.empty()) first_deferred_.clear();  // The last run threw.
  deferred_ops_.clear();
  if (first_deferred_.size() < tape_.table.size())
    first_deferred_.resize(2 * tape_.table.size(), kNone);
}

inline void Backprop::sweep(const Plan& plan) {
  for (size_t i = plan.steps.size(); i-- > 0;) run_step(plan.batch(plan.steps[i]));
  run_deferred(plan);
}

void Backprop::run_between(const Plan& plan, Span<Terminal> results, Span<Terminal> leaves) {
  begin_pass();
  slots_.assign(tape_.size(), {});
  for (const Terminal& leaf : leaves) slots_[leaf.node] = {leaf.gradient, calls_, true};
  for (NodeId node = 0; node < tape_.size(); ++node) {
    const Op& op = tape_.op(node);
    if (op.stops_gradient || !op.shape->holds_floats()) continue;
    for (const NodeId argument : tape_.arguments(node))
      slots_[node].needed |= slots_[argument].needed;
  }
  for (const Terminal& result : results)
    slots_[result.node] = {result.gradient, calls_, slots_[result.node].needed};
  sweep(plan);
}

void Backprop::run_plan(const Plan& plan, NodeId root, bool full) {
  begin_pass();
  find_needed(root, full);
  require_same_weights("backward", full);
  lay_out(plan);
  start(root);
  sweep(plan);
  add_to_parameters();
  check_loss(root);
}

void Backprop::start(NodeId root) {
  Device& device = values_.executor(device_of(root));
  const size_t count = tape_.op(root).size();
  if (device.type == DeviceType::CPU) return device.fill(claim(root).v, count, 1.F);
  const float* loss = values_.value(root);
  // Reading the loss would wait for the device. Instead its gradient is 1 + 0 tanh(loss), which is
  // NaN if the loss is, so that the update finds out.
  Program program(count, 1);
  const uint8_t bounded = program.map(functor_of<math::Tanh>(), program.load(loss));
  const uint8_t zero = program.map(functor_of<math::Scale>(), bounded, 0.F);
  program.store(claim(root).v, program.map(functor_of<math::Shift>(), zero, 1.F));
  device.run(program);
}

// A NaN loss can have a finite gradient, as log(-1) has.
void Backprop::check_loss(NodeId root) {
  if (device_of(root).type != DeviceType::CPU) return;
  values_.perform([this, loss = Span(values_.value(root), tape_.op(root).size())] {
    if (std::ranges::none_of(loss, [](float x) { return std::isnan(x); })) return;
    for (NodeId node = 0; node < reached(); ++node) {
      const Op& op = tape_.op(node);
      if (!op.trains || !op.parameter->updated) continue;
      const std::lock_guard lock(op.parameter->gradient_mutex);
      if (op.parameter->nonzero_grad) op.parameter->gradient_fault = GradientFault::kNanLoss;
    }
  });
}

void Backprop::find_needed(NodeId root, bool full) {
  slots_.resize(root + 1);
  Slot* const slots = slots_.data();
  const Op* const* ops = tape_.structure_ops(root + 1).data();
  const NodeId* argument = tape_.structure_arguments(root + 1).data();
  for (NodeId node = 0; node <= root; ++node) {
    const Op& op = *ops[node];
    bool needed = op.trains && op.parameter->updated;
    for (uint32_t i = op.arity(); i > 0; --i) needed |= slots[*argument++].needed;
    slots[node] = {nullptr, 0,
                   (full || (needed && !op.stops_gradient)) && op.shape->holds_floats()};
  }
}

void Backprop::require_same_weights(const char* name, bool full) const {
  if (!values_.weight_reads.any_changed()) return;
  std::vector<bool> is_reached(reached());
  is_reached.back() = true;
  for (NodeId node = reached(); node-- > 0;) {
    if (!is_reached[node] || !(full || slots_[node].needed) || tape_.op(node).stops_gradient)
      continue;
    for (const NodeId argument : tape_.arguments(node)) is_reached[argument] = true;
    const ParameterStorageBase* changed = values_.weight_reads.changed_under(node);
    if (changed == nullptr) continue;
    fail<std::runtime_error>(name, ": ", changed->name, " has changed since ", tape_.describe(node),
                             " was computed from it; call ", name,
                             " before the update or load, or call forward again after it");
  }
}

// The gradients of a batch lie as its values do, so that it can read them in place.
void Backprop::lay_out(const Plan& plan) {
  for (const Plan::Step& step : plan.steps) {
    if (step.task_count == 1) continue;
    const Batch batch = plan.batch(step);
    float* memory = memory_.on(*step.op->shape->device).floats(step.task_count * step.op->size());
    for (size_t i = 0; i < step.task_count; ++i)
      slots_[batch.tasks[i].node].v = memory + i * step.op->size();
  }
}

void Backprop::run_step(const Batch& step) {
  if (step.op->stops_gradient) return;
  const auto is_reached = [&](const Task& task) {
    return slots_[task.node].writer != 0 && slots_[task.node].needed;
  };
  Batch batch = step;
  size_t reached = 0;
  for (const Task& task : step.tasks) reached += is_reached(task) ? 1 : 0;
  if (reached == 0) return;
  if (reached < step.tasks.size()) {
    tasks_.clear();
    std::copy_if(step.tasks.begin(), step.tasks.end(), std::back_inserter(tasks_), is_reached);
    batch.tasks = tasks_;
  }
  const ProfileScope profile(values_, batch, Pass::kBackward);
  if (runs_apart(batch)) {
    for (size_t i = 0; i < reached; ++i) run_batch(batch.part(i, 1));
  } else {
    run_batch(batch);
  }
  if (values_.settings.checked) check_arguments(batch);
}

void Backprop::run_batch(const Batch& batch) {
  const Op& op = *batch.op;
  // An op that reads a parameter by itself has no other use for a gradient.
  if (op.parameter != nullptr && !(op.trains && op.parameter->updated)) return;
  BackwardCall call(*this, batch);
  if (op.parameter != nullptr)
    return add_to_gradient(*op.parameter, Part::kRows, [&] { call.run_for_nodes(); });
  call.run_for_nodes();
  if (op.shared_arguments == 0) return;
  const bool is_thin =
      op.gradient_columns > 0 && op.gradient_columns * batch.tasks.size() < kWideProduct;
  // Thin products for a weight's gradient wait, to be made as one.
  if (values_.settings.batches() && is_thin &&
      tape_.node(batch.operand(0, 0)).uses > batch.tasks.size()) {
    defer(batch);
  } else {
    call.run_for_parameters();
  }
}

[[gnu::noinline]] void Backprop::defer(const Batch& batch) {
  uint32_t& first = first_deferred_[batch.op->id];
  if (first == kNone) deferred_ops_.push_back(batch.op);
  for (size_t i = batch.tasks.size(); i-- > 0;) {
    deferred_.push_back({batch.tasks[i], first});
    first = static_cast<uint32_t>(deferred_.size() - 1);
  }
}

void Backprop::run_deferred(const Plan& plan) {
  while (!deferred_ops_.empty()) {
    const Op& op = *deferred_ops_.back();
    for (uint32_t& next = first_deferred_[op.id]; next != kNone;) {
      tasks_.clear();
      for (; next != kNone && tasks_.size() * op.gradient_columns < kDeferredColumns;
           next = deferred_[next].next) {
        tasks_.push_back(deferred_[next].task);
      }
      const Batch batch{&op, tasks_, plan.operands.data()};
      const ProfileScope profile(values_, batch, Pass::kDeferred);
      BackwardCall(*this, batch).run_for_parameters();
    }
    deferred_ops_.pop_back();
  }
}

void Backprop::add_to_parameters() {
  for (const NodeId leaf : values_.weight_reads.leaves()) {
    if (leaf >= reached()) break;
    ParameterStorageBase* parameter = slots_[leaf].writer != 0 ? trained_by(leaf) : nullptr;
    if (parameter == nullptr) continue;
    const size_t size = tape_.op(leaf).size();
    const Runs sum{slots_[leaf].v, size, {parameter->whole_gradient().v, true}, size, size, 1};
    add_to_gradient(*parameter, Part::kWhole,
                    [&] { values_.executor(*parameter->device).move(sum); });
    // The slot lacks what went straight to the parameter, unless that is the loss itself.
    if (leaf + 1 < reached()) slots_[leaf].writer = 0;
  }
}

void Backprop::check_arguments(const Batch& batch) {
  for (size_t i = 0; i < batch.op->arity(); ++i) {
    const NodeId argument = batch.operand(0, i);
    const Slot& slot = slots_[argument];
    if (slot.writer == 0 || all_finite(device_of(argument), slot.v, batch.op->x_size(i))) continue;
    fail<std::runtime_error>("NaN or Inf detected in the gradient that ",
                             tape_.describe(batch.tasks[0].node), " gives argument ", i,
                             "; it is the first node to give one, so check its arguments");
  }
}

// Absorbed nodes and parameters got no gradient of their own, nor did those that no parameter lies
// under. Their readers give it again, unfused.
void Backprop::compute_missing(bool full) {
  missing_.assign(reached(), false);
  complete_ = true;
  for (NodeId node = 0; node + 1 < reached(); ++node) {
    missing_[node] = slots_[node].writer == 0;
    slots_[node].needed |= full && tape_.op(node).shape->holds_floats();
  }
  for (NodeId node = reached(); node-- > 0;) {
    const Op& op = tape_.op(node);
    if (slots_[node].writer == 0 || op.arity() == 0 || op.stops_gradient) continue;
    BackwardCall(*this, SingleTask(tape_, node).batch()).run_for_nodes();
  }
}

const float* Backprop::gradient(NodeId node) {
  Slot& slot = slots_[node];
  const bool is_missing = node + 1 < reached() && slot.writer == 0;
  const bool full = !slot.needed && tape_.op(node).shape->holds_floats();
  if (is_missing && (!complete_ || full)) {
    require_same_weights("gradient", full);
    try {
      compute_missing(full);
    } catch (...) {
      forget();
      throw;
    }
  }
  if (slot.writer != 0) return slot.v;
  // The loss does not depend on it. It stays unwritten, so that it gives its arguments nothing.
  const Output zeros = claim(node);
  slot.writer = 0;
  device_of(node).fill(zeros.v, tape_.op(node).size(), 0.F);
  return zeros.v;
}

}  // namespace dynet::detail
