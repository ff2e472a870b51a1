#include "dynet_lite/engine/planner.h"

#include <algorithm>

#include "dynet_lite/nodes/elementwise.h"

namespace dynet::detail {
namespace {

/// The distinct operands of a fused op, and where each use of one is wired.
struct FusedOperands {
  void add(const Tape& tape, NodeId operand) {
    const size_t position = std::find(nodes, nodes + count, operand) - nodes;
    if (position == count) {
      shapes[count] = tape.op(operand).shape;
      nodes[count++] = operand;
    }
    wiring |= FusedOp::Wiring{position} << (4 * wires++);
  }

  NodeId nodes[ElementwiseOp::kMaxArguments];
  const Shape* shapes[ElementwiseOp::kMaxArguments];
  size_t count = 0;
  FusedOp::Wiring wiring = 0;
  size_t wires = 0;
};

/// Fewer new nodes than this have too little to batch or fuse to pay for looking.
constexpr NodeId kWorthScheduling = 8;

/// Floats in a result below which it stays in L1 without the help of an epilogue.
constexpr size_t kWorthAnEpilogue = 4096;

}  // namespace

const Plan& Planner::plan(Tape& tape, NodeId begin, NodeId end, bool scheduled) {
  if (!scheduled || (begin > 0 && end - begin < kWorthScheduling)) {
    make(tape, begin, end, Schedule::kAsAdded, partial_);
    return partial_;
  }
  if (begin > 0) {
    if (pieces_.recall(tape, begin, end, partial_)) return partial_;
    make(tape, begin, end, Schedule::kFusedAndBatched, partial_);
    pieces_.keep(partial_);
    return partial_;
  }
  const Span<const Op*> ops = tape.structure_ops(end);
  const Span<NodeId> arguments = tape.structure_arguments(end);
  for (const CachedPlan& cached : cache_) {
    if (std::ranges::equal(cached.ops, ops) && std::ranges::equal(cached.arguments, arguments))
      return cached.plan;
  }
  CachedPlan& cached = cache_[++last_id_ % kKeptPlans];
  cached.ops.clear();
  cached.plan.id = last_id_;
  make(tape, begin, end, Schedule::kFusedAndBatched, cached.plan);
  cached.arguments.assign(arguments.begin(), arguments.end());
  cached.ops.assign(ops.begin(), ops.end());
  return cached.plan;
}

void Planner::forget_plans() {
  for (CachedPlan& cached : cache_) cached.ops.clear();
  pieces_.forget();
}

void Planner::make(Tape& tape, NodeId begin, NodeId end, Schedule how, Plan& plan) {
  plan.leaves.clear();
  plan.steps.clear();
  plan.tasks.clear();
  plan.operands.clear();
  plan.floats = 0;
  begin_ = begin;
  items_.clear();
  for (NodeId node = begin; node < end; ++node) {
    const Op& op = tape.op(node);
    const auto first_operand = static_cast<uint32_t>(plan.operands.size());
    const bool has_task = op.kind != Op::Kind::kLeaf && op.kind != Op::Kind::kOnDemand;
    items_.push_back({has_task ? &op : nullptr, first_operand, 0, 0, kNone, kNone, kNone});
    if (op.kind == Op::Kind::kLeaf) plan.leaves.push_back(node);
    if (!has_task) continue;
    for (const NodeId argument : tape.arguments(node)) plan.operands.push_back(argument);
    if (how != Schedule::kAsAdded && op.kind == Op::Kind::kElementwise) fuse(tape, node, plan);
  }
  if (how != Schedule::kFusedAndBatched) {
    for (NodeId node = begin; node < end; ++node) {
      const Item* item = task_of(node);
      if (item == nullptr) continue;
      plan.steps.push_back({item->op, static_cast<uint32_t>(plan.tasks.size()), 1});
      plan.tasks.push_back({node, item->first_operand});
    }
    return;
  }
  link_readers(plan);
  schedule(tape.table.size(), plan);
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    Plan::Step& step = plan.steps[i];
    const size_t floats = step.task_count * step.op->size();
    plan.floats += floats;
    step.has_epilogue = floats >= kWorthAnEpilogue && i + 1 < plan.steps.size() &&
                        is_epilogue(plan.batch(step), plan.batch(plan.steps[i + 1]));
  }
}

bool Planner::is_epilogue(const Batch& product, const Batch& next) {
  if (product.op->kind != Op::Kind::kAffine || next.op->kind != Op::Kind::kElementwise)
    return false;
  if (next.op->shape != product.op->shape || next.tasks.size() != product.tasks.size())
    return false;
  if (runs_apart(next)) return false;
  const auto& op = next.op->as<ElementwiseOp>();
  bool reads_result = false;
  for (size_t i = 0; i < op.arity(); ++i) {
    const bool is_result = next.operand(0, i) == product.tasks[0].node;
    if (is_result && !op.goes_in_step_with(i)) return false;
    reads_result |= is_result;
    // Any other operand is gathered before the product has run.
    for (size_t task = 0; task < next.tasks.size(); ++task) {
      const NodeId operand = next.operand(task, i);
      const Item* item = task_of(operand);
      if (is_result ? operand != product.tasks[task].node
                    : item != nullptr && item->op == product.op)
        return false;
    }
  }
  return reads_result;
}

// A node absorbs each elementwise argument that nothing else reads.
void Planner::fuse(Tape& tape, NodeId node, Plan& plan) {
  const auto& root = tape.op(node).as<ElementwiseOp>();
  const Span<NodeId> arguments = tape.arguments(node);
  const ElementwiseOp* parts[3] = {};
  size_t terms = root.formula().size();
  size_t wires = arguments.size();
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Item* argument = task_of(arguments[i]);
    if (argument == nullptr || argument->op->kind != Op::Kind::kElementwise) continue;
    const auto& part = argument->op->as<ElementwiseOp>();
    const size_t fused_terms = terms + part.formula().size() - 1;
    const size_t fused_wires = wires + part.arity() - 1;
    if (fused_terms > ElementwiseOp::kMaxTerms || fused_wires > ElementwiseOp::kMaxArguments)
      continue;
    if (tape.node(arguments[i]).uses > 1 || !root.can_absorb(i, part)) continue;
    if (reads_parameter(tape, arguments[i])) continue;
    parts[i] = &part;
    terms = fused_terms;
    wires = fused_wires;
  }
  if (parts[0] == nullptr && parts[1] == nullptr) return;

  FusedOperands operands;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (parts[i] == nullptr) {
      operands.add(tape, arguments[i]);
      continue;
    }
    Item& absorbed = *task_of(arguments[i]);
    for (size_t j = 0; j < parts[i]->arity(); ++j)
      operands.add(tape, plan.operands[absorbed.first_operand + j]);
    absorbed.op = nullptr;
  }
  using Part = const ElementwiseOp*;
  const Recipe<FusedOp, Part, Part, Part, FusedOp::Wiring> recipe(&root, parts[0], parts[1],
                                                                  operands.wiring);
  Item& item = items_.back();
  item.op = &tape.table.find(recipe.words(), {operands.shapes, operands.count});
  plan.operands.resize(item.first_operand);
  for (size_t i = 0; i < operands.count; ++i) plan.operands.push_back(operands.nodes[i]);
}

// From the last node to the first, so that every list comes out in the order of the graph.
void Planner::link_readers(const Plan& plan) {
  edges_.clear();
  first_of_height_.clear();
  for (auto i = static_cast<uint32_t>(items_.size()); i-- > 0;) {
    Item& item = items_[i];
    if (item.op == nullptr) continue;
    if (item.height == first_of_height_.size()) first_of_height_.push_back(kNone);
    item.next_of_height = std::exchange(first_of_height_[item.height], i);
    for (size_t j = 0; j < item.op->arity(); ++j) {
      Item* operand = task_of(plan.operands[item.first_operand + j]);
      if (operand == nullptr) continue;
      ++item.waiting;
      operand->height = std::max(operand->height, item.height + 1);
      edges_.push_back({i, operand->first_reader});
      operand->first_reader = static_cast<uint32_t>(edges_.size() - 1);
    }
  }
}

// The critical path sets the pace: the highest node that is left runs next, and takes along every
// ready node with its op. What is not urgent, such as a loss at each time step, waits and runs as
// one batch. A batch's readers become ready in its order, so their operands already lie together.
void Planner::schedule(size_t op_count, Plan& plan) {
  if (ready_.size() < op_count) ready_.resize(2 * op_count);
  plan.tasks.reserve(items_.capacity());
  plan.steps.reserve(items_.capacity());
  for (uint32_t i = 0; i < items_.size(); ++i) {
    if (items_[i].op != nullptr && items_[i].waiting == 0) make_ready(i);
  }
  for (size_t height = first_of_height_.size(); height-- > 0;) {
    for (uint32_t i = first_of_height_[height]; i != kNone; i = items_[i].next_of_height) {
      if (items_[i].waiting != kNone) run_ready(*items_[i].op, plan);
    }
  }
}

void Planner::make_ready(uint32_t item) {
  ReadyList& list = ready_[items_[item].op->id];
  (list.first == kNone ? list.first : items_[list.last].next_ready) = item;
  list.last = item;
}

void Planner::run_ready(const Op& op, Plan& plan) {
  const auto first_task = static_cast<uint32_t>(plan.tasks.size());
  for (uint32_t i = std::exchange(ready_[op.id], {}).first; i != kNone; i = items_[i].next_ready) {
    plan.tasks.push_back({begin_ + i, items_[i].first_operand});
    items_[i].waiting = kNone;
    for (uint32_t edge = items_[i].first_reader; edge != kNone; edge = edges_[edge].next) {
      if (--items_[edges_[edge].reader].waiting == 0) make_ready(edges_[edge].reader);
    }
  }
  plan.steps.push_back({&op, first_task, static_cast<uint32_t>(plan.tasks.size()) - first_task});
}

}  // namespace dynet::detail
