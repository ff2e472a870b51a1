#include "dynet_lite/engine/workspace.h"

#include <algorithm>

#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/float_mode.h"

namespace dynet::detail {
namespace {

constexpr size_t kViewsPerBlock = 32;
/// Values that fit in L2 gain nothing from sharing their memory.
constexpr size_t kWorthReusing = size_t{128} << 10;
/// The API does not say whether backward will follow, so a few runs in a row without it are the
/// sign.
constexpr size_t kRunsToExpectNoBackward = 3;

/// What the tape, the planner and the passes together keep for a node or an argument, roughly.
constexpr size_t kBytesPerItem = 96;

/// The pool is a list that only grows. It needs no lock, which a fork could leave taken.
std::atomic<Workspace*> newest_workspace{nullptr};

/// Replaces an object by a new one, which holds no memory.
template <class T, class... Arguments>
void renew(T& object, Arguments&... arguments) {
  std::destroy_at(&object);
  std::construct_at(&object, arguments...);
}

unsigned new_graph_id() {
  static std::atomic<unsigned> last{0};
  const unsigned id = ++last;
  return id != 0 ? id : ++last;
}

}  // namespace

Workspace::Workspace() : values(tape), gradients_(values), held_(values) {}

bool Workspace::try_acquire() { return !lent_.exchange(true, std::memory_order_acquire); }

Workspace& Workspace::acquire() {
  thread_local Workspace* last_used = nullptr;
  if (last_used != nullptr && last_used->try_acquire()) return *last_used;
  for (last_used = newest_workspace; last_used != nullptr; last_used = last_used->older_) {
    if (last_used->try_acquire()) return *last_used;
  }
  last_used = new Workspace;
  last_used->try_acquire();
  while (!newest_workspace.compare_exchange_weak(last_used->older_, last_used)) continue;
  return *last_used;
}

void Workspace::release() {
  perturbation = nullptr;
  end_graph();
  lent_.store(false, std::memory_order_release);
}

size_t Workspace::active_count() {
  size_t count = 0;
  for (const Workspace* one = newest_workspace; one != nullptr; one = one->older_)
    count += one->graph_id() != 0 ? 1 : 0;
  return count;
}

void Workspace::release_idle_memory() {
  for (Workspace* one = newest_workspace; one != nullptr; one = one->older_) {
    if (!one->try_acquire()) continue;
    one->release_memory();
    one->memory_policy_ = {};
    one->lent_.store(false, std::memory_order_release);
  }
}

template <class Visit>
void Workspace::for_each_arena(const Visit& visit) {
  visit(tape.data);
  values.for_each_arena(visit);
  for (const auto& slice : slice_values) slice->for_each_arena(visit);
  gradients_.for_each_arena(visit);
  held_.for_each_arena(visit);
}

void Workspace::end_graph() {
  graph_id_.store(0, std::memory_order_relaxed);
  tape.revert({});
  size_t needed = tape.take_peak() * kBytesPerItem + tape.table.bytes();
  for_each_arena([&](Arena& arena) {
    arena.reset();
    needed += arena.take_peak();
  });
  if (memory_policy_.should_release(needed) || is_short_) release_memory();
}

void Workspace::release_memory() noexcept {
  tape.release_memory();
  const Members members = values.members();
  renew(values, tape);
  // A graph that is cleared keeps its population.
  if (perturbation != nullptr) values.start_population(*perturbation, members);
  renew(gradients_, values);
  renew(held_, values);
  renew(planner_);
  renew(lifetimes_);
  renew(slice_values);
  renew(new_arguments);
  renew(new_shapes);
  renew(checkpoints_);
  renew(views_);
  trim_thread_scratch();
  memory_policy_.note_released();
  is_short_ = false;
}

void Workspace::trim_if_short() {
  if (is_short_) for_each_arena([](Arena& arena) { arena.trim(); });
}

template <class Compute>
void Workspace::within_memory(const Compute& compute) {
  try {
    compute();
  } catch (const out_of_memory&) {
    is_short_ = true;
    trim_if_short();
    release_idle_memory();
    throw;
  }
}

void Workspace::start_graph() {
  if (graph_id() != 0) end_graph();
  graph_id_.store(new_graph_id(), std::memory_order_relaxed);
  if (tape.table.is_full()) {
    tape.table.rewind({});
    planner_.forget_plans();
  }
  values.reset();
  gradients_.reset();
  held_.reset();
  checkpoints_.clear();
}

const Plan& Workspace::plan_forward(NodeId end) {
  tape.update_shapes(values.evaluated(), end);
  return planner_.plan(tape, values.evaluated(), end, scheduled && !checked);
}

void Workspace::evaluate_to(NodeId end) {
  if (end <= values.evaluated()) return;
  const Plan& plan = plan_forward(end);
  const bool is_large = values.evaluated() == 0 && plan.floats >= kWorthReusing;
  const bool reuses = is_large && ++forward_only_runs_ > kRunsToExpectNoBackward;
  if (reuses) lifetimes_.find(tape, plan, end);
  within_memory([&] {
    values.run(plan, end, {Evaluator::Nodes::kAll, checked, reuses ? &lifetimes_ : nullptr});
  });
}

void Workspace::evaluate(NodeId node) {
  if (node < values.evaluated()) return;
  const FloatModeScope mode;
  if (values.evaluated() == 0) {
    evaluate_to(node + 1);
    return held_.refresh();
  }
  // One run's values lie mixed, so revert could not take back a part of them. That may be borne
  // once, for the sake of the cached plan above, but not at each step of a search.
  auto next = std::partition_point(
      checkpoints_.begin(), checkpoints_.end(),
      [&](const Checkpoint& point) { return point.tape.nodes <= values.evaluated(); });
  for (; next != checkpoints_.end() && next->tape.nodes <= node; ++next)
    evaluate_to(next->tape.nodes);
  evaluate_to(node + 1);
}

void Workspace::evaluate_newest() {
  const NodeId newest = tape.size() - 1;
  try {
    evaluate(newest);
  } catch (...) {
    values.revert(newest);
    tape.revert({newest, tape.data.mark()});
    throw;
  }
}

Workspace::Views& Workspace::views_of(NodeId node) {
  const size_t block = node / kViewsPerBlock;
  if (views_.size() <= block) views_.resize(block + 1);
  if (!views_[block]) views_[block] = std::make_unique<Views[]>(kViewsPerBlock);
  return views_[block][node % kViewsPerBlock];
}

const Tensor& Workspace::value(NodeId node) {
  const FloatModeScope mode;
  evaluate(node);
  values.follow_weights();
  float* value = const_cast<float*>(held_.hold(node));
  return views_of(node).value = {tape.op(node).dim(), value, tape.op(node).shape->device,
                                 DeviceMempool::FXS};
}

void Workspace::backward(NodeId root, bool full) {
  require(
      !tape.op(root).shape->varies,
      "backward: the loss depends on perturbed weights; call it on a graph without a population");
  const FloatModeScope mode;
  evaluate(root);
  const Dim& dim = tape.op(root).dim();
  require(dim.batch_size() == 1, "backward: the loss ", dim,
          " is not a scalar; apply sum_elems to it");
  // Planned apart from forward, so that a graph computed bit by bit still gets batched gradients.
  const bool batched = scheduled && !checked;
  forward_only_runs_ = 0;
  within_memory([&] {
    try {
      const Plan& plan = planner_.plan(tape, 0, root + 1, batched);
      values.restore(plan);
      values.follow_weights();
      gradients_.run(plan, root, {full, batched, checked});
    } catch (...) {
      gradients_.reset();
      throw;
    }
  });
}

const Tensor& Workspace::gradient(NodeId node) {
  require<std::runtime_error>(node < gradients_.reached(), "gradient: node ", node,
                              " has none; call backward on it or on a later node first");
  require(!tape.op(node).shape->varies, "gradient: ", tape.op(node).name,
          " depends on perturbed weights; use a graph without a population");
  const FloatModeScope mode;
  float* gradient = const_cast<float*>(gradients_.gradient(node));
  return views_of(node).gradient = {tape.op(node).dim(), gradient, tape.op(node).shape->device,
                                    DeviceMempool::DEDFS};
}

void Workspace::invalidate() {
  held_.invalidate();
  gradients_.forget();
  trim_if_short();
}

void Workspace::revert() {
  if (checkpoints_.empty()) return;
  const auto [mark, table_mark, held] = checkpoints_.back();
  checkpoints_.pop_back();
  if (gradients_.reached() > mark.nodes) gradients_.forget();
  held_.revert(mark.nodes, held);
  values.revert(mark.nodes);
  tape.revert(mark);
  trim_if_short();
  if (!tape.table.is_full() || table_mark.ops == tape.table.size()) return;
  if (!tape.predates(table_mark)) return;
  tape.table.rewind(table_mark);
  planner_.forget_plans();
}

}  // namespace dynet::detail
