// The derivative rule of a scan: one scan keeps each step's state, and another runs the other way
// and pulls the cotangents back through the body.

#include "dynet_lite/nodes/steps.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/pullback.h"
#include "dynet_lite/ops/scan_building.h"

namespace dynet::detail {
namespace {

/// A node of the body whose cotangent goes to an argument of the scan.
struct Source {
  size_t argument;
  NodeId node;
  /// Whether it is a step's part of the argument, so that its cotangents are stacked, not summed.
  bool is_part;
};

/// Those for the wanted arguments that are not states.
std::vector<Source> find_sources(const Routine& routine, const Pullback& at) {
  const Tape& tape = routine.body.tape;
  std::vector<Source> sources;
  for (NodeId leaf = 1 + routine.recurrence.states; leaf < routine.body.argument_count; ++leaf) {
    if (!at.wants(leaf - 1)) continue;
    const size_t first = sources.size();
    for (NodeId node = routine.body.first_computed; node < tape.size(); ++node) {
      const Span<NodeId> arguments = tape.arguments(node);
      if (arguments[0] == leaf && tape.op(node).is<SequenceStepOp>() && arguments[1] == 0)
        sources.push_back({leaf - 1U, node, true});
    }
    if (sources.size() - first == tape.node(leaf).uses) continue;
    sources.resize(first);
    sources.push_back({leaf - 1U, leaf, false});
  }
  return sources;
}

}  // namespace

void pull_back(const ScanOp& op, Pullback& at) {
  const Body& body = op.routine.body;
  const Recurrence& own = op.routine.recurrence;
  const size_t states = own.states;
  Recurrence rerun{.steps = own.steps, .is_reversed = own.is_reversed, .is_rerun = true};
  const std::vector<Expression> xs = at.arguments();
  const auto add_body = [&](const State& state, const ScanStep& step) {
    State arguments = {step.index()};
    arguments.insert(arguments.end(), state.begin(), state.end());
    arguments.insert(arguments.end(), xs.begin() + states, xs.end());
    return inline_body(body, arguments);
  };
  // It does not end early, so that the way back finds a real state at every step.
  const auto keep_states = [&](const State& state, ScanStep& step) {
    const std::vector<Expression> nodes = add_body(state, step);
    State next;
    for (size_t i = 0; i < state.size(); ++i) {
      step.output(state[i]);
      next.push_back(nodes[body.results[i]]);
    }
    return next;
  };
  const State initial(xs.begin(), xs.begin() + states);
  const State history = add_scan(rerun, initial, keep_states).outputs;

  const std::vector<Source> sources = find_sources(op.routine, at);
  const ScanResult dy = unpack(at.dy, op.routine);
  State carried = dy.last;
  for (const Source& source : sources) {
    const Expression& x = xs[source.argument];
    if (!source.is_part) carried.push_back(zeros(*x.pg, x.dim(), x.device()));
  }
  const auto step_back = [&](const State& sums, ScanStep& step) {
    State wanted;
    for (const Expression& stack : history) wanted.push_back(step.input(stack));
    State cotangents(sums.begin(), sums.begin() + history.size());
    for (const Expression& stack : dy.outputs) cotangents.push_back(step.input(stack));
    const NodeId first = at.y.workspace->tape.size();
    const std::vector<Expression> nodes = add_body(wanted, step);
    State results;
    for (const NodeId result : body.results) results.push_back(nodes[result]);
    for (const Source& source : sources) wanted.push_back(nodes[source.node]);

    const State gradients = Pullback(wanted, first).run(results, cotangents);
    State next(gradients.begin(), gradients.begin() + history.size());
    for (size_t i = 0; i < sources.size(); ++i) {
      const Expression& gradient = gradients[history.size() + i];
      sources[i].is_part ? step.output(gradient) : next.push_back(sums[next.size()] + gradient);
    }
    return next;
  };
  rerun.is_reversed = !own.is_reversed;
  const ScanResult dx = add_scan(rerun, carried, step_back);

  for (size_t i = 0; i < states; ++i) {
    if (at.wants(i)) at.give(i, dx.last[i]);
  }
  auto stacked = dx.outputs.begin();
  auto summed = dx.last.begin() + states;
  for (const Source& source : sources)
    at.give(source.argument, source.is_part ? *stacked++ : *summed++);
}

}  // namespace dynet::detail
