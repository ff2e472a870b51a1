#include "dynet_lite/engine/routine.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "dynet_lite/devices/tracer.h"
#include "dynet_lite/devices/util/scope_exit.h"
#include "dynet_lite/engine/routine_runner.h"
#include "dynet_lite/engine/scan_op.h"
#include "dynet_lite/nodes/steps.h"

namespace dynet::detail {
namespace {

/// The floats of a member that is worth a kernel of its own. Sixteen such members fit in L2.
constexpr size_t kSmallMember = size_t{16} << 10;
/// The floats of sequences and stacked outputs, of which a step touches only a part.
constexpr size_t kMostStreamed = size_t{1} << 20;

std::atomic<uint64_t> next_routine_id{0};

bool has_user_node(const Tape& tape) {
  return std::ranges::any_of(tape.structure_ops(tape.size()), &Op::has_state);
}

std::vector<bool> find_reached(const Body& body) {
  std::vector<bool> reached(body.tape.size());
  for (const NodeId result : body.results) reached[result] = true;
  for (NodeId node = body.tape.size(); node-- > 0;) {
    if (!reached[node] || body.tape.op(node).stops_gradient) continue;
    const auto* loop = dynamic_cast<const ScanOp*>(&body.tape.op(node));
    const Span<NodeId> arguments = body.tape.arguments(node);
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (loop == nullptr || loop->routine.is_reached[1 + i]) reached[arguments[i]] = true;
    }
  }
  return reached;
}

}  // namespace

Routine::Routine(const Tape& source, const Region& region, const Recurrence& how, bool for_members)
    : recurrence(how),
      body(source, region, Body::For::kPopulation),
      has_state(has_user_node(body.tape)),
      is_reached(find_reached(body)),
      id(next_routine_id++) {
  for (size_t i = 0; i < body.results.size(); ++i) {
    const size_t copies = i < how.states || how.steps == 0 ? 1 : how.steps;
    offsets_.push_back(size() + copies * body.tape.op(body.results[i]).size());
  }
  if (!for_members || size() > kMostStreamed) return;
  try {
    trace_one_member(source, region);
  } catch (const OpFailure&) {
    member_trace.reset();
  }
}

void Routine::trace_one_member(const Tape& source, const Region& region) {
  const Body alone(source, region, Body::For::kOneMember);
  // A trace leaves out the checks of opaque ops.
  if (!alone.tape.is_on_host(alone.tape.size()) ||
      std::ranges::any_of(alone.tape.structure_ops(alone.tape.size()), &Op::is_opaque))
    return;
  const auto made = std::make_shared<Trace>();
  Trace& trace = *made;
  member_trace = made;
  Arena memory(host_device());
  std::vector<RoutineRunner::Argument> arguments;
  for (NodeId node = first_argument(); node < alone.argument_count; ++node) {
    const Op& op = alone.tape.op(node);
    arguments.push_back({op.type != DType::kShape ? memory.floats(op.size()) : nullptr, false});
    trace.inputs.emplace_back(arguments.back().values, op.size());
  }
  float* out = memory.floats(size());
  trace.outputs.emplace_back(out, size());

  const Settings settings;
  Evaluator outer(alone.tape, settings);
  RoutineRunner runner(*this, alone);
  Tracer tracer(trace);
  outer.trace(tracer, [&] { runner.forward(outer, arguments, out); });
  trace.finish();
}

void Routines::find_region(const Tape& tape, FunctionRef<bool(NodeId)> is_inside) {
  region_.nodes.clear();
  for (const NodeId given : region_.arguments) positions_[given] = 0;
  for (pending_ = region_.results; !pending_.empty();) {
    const NodeId node = pending_.back();
    pending_.pop_back();
    if (positions_[node] != kUnseen) continue;
    const bool is_copied = is_inside(node) || tape.op(node).type == DType::kScalar;
    (is_copied ? region_.nodes : region_.arguments).push_back(node);
    positions_[node] = 0;
    if (!is_copied) continue;
    for (const NodeId argument : tape.arguments(node)) pending_.push_back(argument);
  }
  std::ranges::sort(region_.nodes);
}

bool Routines::add_member_weights(const Tape& tape) {
  size_t floats = 0;
  size_t streamed = 0;
  bool varies = false;
  for (const NodeId argument : region_.arguments) {
    floats += tape.op(argument).size();
    varies |= tape.op(argument).shape->varies;
  }
  for (const NodeId node : region_.nodes) {
    const Op& op = tape.op(node);
    floats += op.size();
    varies |= op.shape->varies;
    if (op.is<SequenceStepOp>()) streamed += op.x_size(0);
  }
  if (!varies || floats > kSmallMember + std::min(streamed, kMostStreamed)) return false;

  // Where all members share its x, the product with the stored weights lies outside.
  for (const NodeId node : region_.nodes) {
    const Span<NodeId> product = unperturbed_arguments(tape, node);
    for (size_t i = 0; i < product.size(); i += 2) {
      if (positions_[product[i]] == kUnseen) floats += tape.op(product[i]).size();
      if (positions_[product[i] + 1] != kUnseen) continue;
      region_.arguments.push_back(product[i] + 1);
      positions_[product[i] + 1] = 0;
    }
  }
  return floats <= kSmallMember + streamed;
}

void Routines::make_key(const Tape& tape, const Recurrence& recurrence) {
  key_ = {recurrence.steps,    recurrence.states,        recurrence.is_reversed, recurrence.stops,
          recurrence.is_rerun, region_.arguments.size(), region_.nodes.size()};
  uint32_t position = 0;
  for (const NodeId argument : region_.arguments) {
    positions_[argument] = position++;
    const auto& [dim, size, type, limit, varies, device] = *tape.op(argument).shape;
    key_.insert(key_.end(), {std::bit_cast<uintptr_t>(device), static_cast<uint64_t>(type), limit,
                             varies, dim.bd, dim.nd});
    key_.insert(key_.end(), dim.d, dim.d + dim.nd);
  }
  for (const NodeId node : region_.nodes) {
    positions_[node] = position++;
    const Span<uint64_t> recipe = tape.table.recipe_of(tape.op(node));
    key_.insert(key_.end(), recipe.begin(), recipe.end());
    key_.push_back(tape.op(node).arity());
    for (const NodeId argument : tape.arguments(node)) key_.push_back(positions_[argument]);
    const Span<NodeId> product = unperturbed_arguments(tape, node);
    for (size_t i = 0; i < product.size(); i += 2) key_.push_back(positions_[product[i] + 1]);
    if (tape.op(node).type == DType::kScalar)
      key_.push_back(std::bit_cast<uint32_t>(*static_cast<const float*>(tape.node(node).source)));
  }
  for (const NodeId result : region_.results) key_.push_back(positions_[result]);
}

std::shared_ptr<const Routine> Routines::find(const Tape& tape, const Recurrence& recurrence,
                                              Span<NodeId> results,
                                              FunctionRef<bool(NodeId)> is_inside,
                                              std::vector<NodeId>& arguments) {
  if (positions_.size() < tape.size()) positions_.resize(2 * size_t{tape.size()}, kUnseen);
  region_.arguments = arguments;
  region_.results.assign(results.begin(), results.end());
  const ScopeExit forget([&] {
    for (const NodeId argument : region_.arguments) positions_[argument] = kUnseen;
    for (const NodeId node : region_.nodes) positions_[node] = kUnseen;
  });
  find_region(tape, is_inside);
  const bool repeats = recurrence.steps > 0;
  const bool for_members = add_member_weights(tape);
  if (!repeats && !for_members) return nullptr;
  arguments = region_.arguments;

  make_key(tape, recurrence);
  const auto known = std::ranges::find(entries_, key_, &Entry::key);
  auto routine = known != entries_.end()
                     ? known->routine
                     : std::make_shared<const Routine>(tape, region_, recurrence, for_members);
  // A user's node must not outlive its graph.
  if (known == entries_.end() && !routine->has_state)
    entries_[made_++ % entries_.size()] = {key_, routine};
  return repeats || routine->member_trace ? routine : nullptr;
}

}  // namespace dynet::detail
