#include "dynet_lite/engine/interpreter.h"

#include <algorithm>

#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/float_mode.h"
#include "dynet_lite/devices/util/scope_exit.h"
#include "dynet_lite/engine/routine_runner.h"
#include "dynet_lite/engine/workspace_pool.h"

namespace dynet::detail {
namespace {

constexpr size_t kViewsPerBlock = 32;
/// The API does not say whether backward will follow, so a few runs in a row without it are the
/// sign.
constexpr size_t kRunsToExpectNoBackward = 3;

/// Field by field: assigning a whole Tensor would read the old one, which is seldom in cache.
const Tensor& point(Tensor& view, const Dim& dim, const float* v, Device* device,
                    DeviceMempool pool = DeviceMempool::FXS) {
  view.d = dim;
  view.mem_pool = pool;
  view.v = const_cast<float*>(v);
  view.device = device;
  return view;
}

/// Whether the varying nodes before `end` may be left to be computed on demand. That recurses
/// through them, and skips those that nothing asks for.
bool can_put_off_members(const Tape& tape, NodeId end) {
  constexpr size_t kMostNodes = 512;
  size_t count = 0;
  return std::ranges::none_of(tape.structure_ops(end), [&](const Op* op) {
    return op->shape->varies && (op->has_state || ++count > kMostNodes);
  });
}

}  // namespace

void Interpreter::reset() {
  if (tape_.table.is_full()) {
    tape_.table.rewind({});
    planner_.forget_plans();
  }
  values_.reset();
  values_.set_members(settings_.members);
  gradients_.reset();
  held_.reset();
  checkpoints_.clear();
  step_.calls = 0;
}

template <class Visit>
void Interpreter::for_each_arena(const Visit& visit) {
  visit(tape_.data);
  values_.for_each_arena(visit);
  slices_.for_each_arena(visit);
  gradients_.for_each_arena(visit);
  held_.for_each_arena(visit);
}

size_t Interpreter::take_peak() {
  size_t bytes = 0;
  for_each_arena([&](Arena& arena) {
    arena.reset();
    bytes += arena.take_peak();
  });
  return bytes;
}

void Interpreter::trim_if_short() {
  if (!ran_out_of_memory_) return;
  replayer_.forget();
  for_each_arena([](Arena& arena) { arena.trim(); });
}

template <class Compute>
void Interpreter::within_memory(const Compute& compute) {
  try {
    compute();
  } catch (const out_of_memory&) {
    ran_out_of_memory_ = true;
    trim_if_short();
    release_idle_workspaces();
    throw;
  }
}

const Plan& Interpreter::plan_forward(NodeId end) {
  tape_.update_shapes(values_.evaluated(), end);
  return planner_.plan(tape_, values_.evaluated(), end, settings_.batches());
}

void Interpreter::evaluate_to(NodeId end) {
  if (end <= values_.evaluated()) return;
  const Plan& plan = plan_forward(end);
  if (replayer_.suits(plan)) return within_memory([&] { replayer_.forward(plan, end); });
  const bool is_large = values_.evaluated() == 0 && plan.floats >= kWorthReusing;
  const bool reuses = is_large && ++forward_only_runs_ > kRunsToExpectNoBackward;
  if (reuses) lifetimes_.find(tape_, plan, end);
  within_memory(
      [&] { values_.run(plan, end, Evaluator::Nodes::kAll, reuses ? &lifetimes_ : nullptr); });
}

void Interpreter::evaluate(NodeId node) {
  if (node < values_.evaluated()) return;
  const FloatModeScope mode;
  if (values_.evaluated() == 0) {
    mark_step();
    evaluate_to(node + 1);
    return held_.refresh();
  }
  // One run's values lie mixed, so revert could not take back a part of them. That may be borne
  // once, for the sake of the cached plan above, but not at each step of a search.
  auto next = std::partition_point(
      checkpoints_.begin(), checkpoints_.end(),
      [&](const Checkpoint& point) { return point.tape.nodes <= values_.evaluated(); });
  for (; next != checkpoints_.end() && next->tape.nodes <= node; ++next)
    evaluate_to(next->tape.nodes);
  evaluate_to(node + 1);
}

Interpreter::Views& Interpreter::views_of(NodeId node) {
  const size_t block = node / kViewsPerBlock;
  if (views_.size() <= block) views_.resize(block + 1);
  if (!views_[block]) views_[block] = std::make_unique<Views[]>(kViewsPerBlock);
  return views_[block][node % kViewsPerBlock];
}

const Tensor& Interpreter::value(NodeId node) {
  const FloatModeScope mode;
  evaluate(node);
  if (tape_.op(node).type == DType::kIndex) return indices_as_floats(node);
  values_.follow_weights();
  const Shape& shape = *tape_.op(node).shape;
  return point(views_of(node).value, shape.dim, held_.hold(node), shape.device);
}

const Tensor& Interpreter::indices_as_floats(NodeId node) {
  constexpr uint32_t kLargestExact = 1U << 24;
  const Op& op = tape_.op(node);
  const size_t count = values_.size_of(node);
  const HostView indices(*op.shape->device, reinterpret_cast<const uint32_t*>(values_.value(node)),
                         count);
  const uint32_t largest = *std::max_element(indices.data(), indices.data() + count);
  require<std::runtime_error>(largest <= kLargestExact, "value: a float cannot hold the index ",
                              largest, "; read it with as_indices");
  Views& views = views_of(node);
  views.on_host.assign(indices.data(), indices.data() + count);
  return point(views.value, op.dim(), views.on_host.data(), &host_device());
}

const float* Interpreter::member_values(NodeId node) {
  const Tensor& first = value(node);
  const Shape& shape = *tape_.op(node).shape;
  Device& host = host_device();
  if (shape.varies && first.device == &host) return first.v;
  const size_t members = values_.members().count;
  std::vector<float>& all = views_of(node).on_host;
  all.resize(members * shape.size);
  // Indices are there already, as floats.
  if (shape.holds_floats())
    copy_between(host, all.data(), *shape.device, first.v, values_.size_of(node));
  if (!shape.varies && members > 1)
    host.move({all.data(), 0, {all.data() + shape.size}, shape.size, shape.size, members - 1});
  return all.data();
}

void Interpreter::step_members(NodeId node) {
  invalidate();
  if (step_.node != node || step_.epoch != tape_.node(node).epoch) step_.calls = 0;
  if (step_.calls++ == 0) {
    step_.node = node;
    step_.epoch = tape_.node(node).epoch;
    step_.routine = nullptr;
  }
  const auto is_inside = [&](NodeId other) {
    const Op& op = tape_.op(other);
    if (op.makes_members) return !unperturbed_arguments(tape_, other).empty();
    return op.shape->varies && op.parameter == nullptr;
  };
  if (step_.calls == 2 && is_inside(node) && !tape_.watches_any() && tape_.is_on_host(node + 1) &&
      !settings_.checked && !settings_.profiled && can_put_off_members(tape_, node + 1)) {
    step_.arguments.clear();
    step_.routine = routines.find(tape_, {}, {node}, is_inside, step_.arguments);
  }
  if (step_.routine == nullptr) return evaluate(node);
  RoutineRunner& runner = values_.runner_of(*step_.routine);
  if (runner.member_kernel(host_device()) == nullptr) return evaluate(node);

  const uint64_t now = weight_clock.load(std::memory_order_relaxed);
  const bool resumes = std::exchange(step_.weights_read_at, now) == now && step_.calls > 2;
  const FloatModeScope mode;
  const Plan& plan = plan_forward(node + 1);
  values_.run_with(plan, node + 1, Evaluator::Nodes::kAll, [&] {
    values_.run_steps(plan, Evaluator::Nodes::kCommon);
    float* out = values_.give_memory(node);
    runner.run_members(values_, host_device(), step_.arguments, out, resumes);
  });
  held_.refresh();
}

void Interpreter::check_scalar(NodeId node, const char* role) const {
  const Op& op = tape_.op(node);
  check(op.shape->holds_floats(), "the ", role, " holds indices; convert them with to_float");
  check(op.dim().batch_size() == 1, "the ", role, ' ', op.dim(),
        " is not a scalar; apply sum_elems to it");
}

void Interpreter::evaluate_members(NodeId scalar, FitnessArray fitness) {
  const FloatModeScope mode;
  const NodeId begin = values_.evaluated();
  if (!tape_.op(scalar).shape->varies || scalar < begin || settings_.checked) {
    evaluate(scalar);
    return store_fitness(values_, scalar, fitness, 0);
  }
  const Plan& plan = plan_forward(scalar + 1);
  values_.run(plan, scalar + 1, Evaluator::Nodes::kCommon);
  // The varying nodes have no values here, so the graph must not count them as computed.
  const ScopeExit forget([&] { values_.revert(begin); });
  slices_.run(values_, plan, scalar, fitness);
}

void Interpreter::backward(NodeId root, bool full) {
  require(
      !tape_.op(root).shape->varies,
      "backward: the loss depends on perturbed weights; call it on a graph without a population");
  const FloatModeScope mode;
  evaluate(root);
  in_op("backward", [&] { check_scalar(root, "loss"); });
  // Planned apart from forward, so that a graph computed bit by bit still gets batched gradients.
  forward_only_runs_ = 0;
  within_memory([&] {
    try {
      const Plan& plan = planner_.plan(tape_, 0, root + 1, settings_.batches());
      values_.restore(plan);
      values_.follow_weights();
      if (!full && replayer_.suits(plan)) return replayer_.backward(plan, root);
      gradients_.run(plan, root, full);
    } catch (...) {
      gradients_.reset();
      throw;
    }
  });
}

const Tensor& Interpreter::gradient(NodeId node) {
  require<std::runtime_error>(node < gradients_.reached(), "gradient: node ", node,
                              " has none; call backward on it or on a later node first");
  require(!tape_.op(node).shape->varies, "gradient: ", tape_.node(node).function,
          " depends on perturbed weights; use a graph without a population");
  const FloatModeScope mode;
  const Shape& shape = *tape_.op(node).shape;
  return point(views_of(node).gradient, shape.dim, gradients_.gradient(node), shape.device,
               DeviceMempool::DEDFS);
}

void Interpreter::invalidate() {
  held_.invalidate();
  gradients_.forget();
  trim_if_short();
}

void Interpreter::revert() {
  if (checkpoints_.empty()) return;
  const auto [mark, table_mark, held] = checkpoints_.back();
  checkpoints_.pop_back();
  if (gradients_.reached() > mark.nodes) gradients_.forget();
  held_.revert(mark.nodes, held);
  values_.revert(mark.nodes);
  tape_.revert(mark);
  trim_if_short();
  if (!tape_.table.is_full() || table_mark.ops == tape_.table.size()) return;
  if (!tape_.predates(table_mark)) return;
  tape_.table.rewind(table_mark);
  planner_.forget_plans();
}

void Interpreter::discard(NodeId first) {
  if (first == tape_.size()) return;
  values_.revert(first);
  tape_.revert({first, tape_.data.mark()});
}

}  // namespace dynet::detail
