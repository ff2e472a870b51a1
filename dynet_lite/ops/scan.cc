#include "dynet_lite/ops/scan.h"

#include "dynet_lite/nodes/steps.h"
#include "dynet_lite/ops/comparisons.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/scan_building.h"

namespace dynet {

using namespace detail;

namespace {

void check_floats(const Expression& x, const ComputationGraph& graph, const char* role) {
  check(&graph_of(x, "scan") == &graph, role, " belongs to another graph; build all in one");
  check(!x.holds_indices(), role, " holds indices; use floats, such as a row that they look up");
}

/// A scan while its body is built.
class OpenScan : public ScanStep {
 public:
  OpenScan(const Recurrence& how, const State& initial)
      : scope_(*initial[0].pg, how.steps), recurrence_(how), initial_(initial) {
    index_ = scope_.counter();
    for (const Expression& x : initial) state_.push_back(scope_.add_state(x.dim(), x.device()));
  }

  const State& state() const { return state_; }

  ScanResult close(State next) {
    check(is_live(index_), "the graph was cleared or reverted in the loop's body; do that outside");
    check(next.size() == state_.size(), "the body returns ", next.size(),
          " expressions for a state of ", state_.size(), "; return one for each");
    for (const Expression& x : next) check_floats(x, graph(), "the next state");
    fit_minibatches(next);
    for (size_t i = 0; i < next.size(); ++i) {
      const Dim dim = state_[i].dim();
      const Dim given = next[i].dim();
      check(fits_examples(given, dim), "state ", i, " is ", dim, " but the body returns ", given,
            "; keep its shape");
      initial_[i] = broadcast_to(initial_[i], dim);
      next[i] = broadcast_to(next[i], dim);
      // The states are overwritten one by one.
      if (scope_.is_state(next[i]) && next[i].i != state_[i].i) next[i] = next[i] * 1.F;
    }
    if (!stops_.empty()) add_stopping(next);
    recurrence_.states = next.size();
    next.insert(next.end(), outputs_.begin(), outputs_.end());
    for (const Expression& x : next) {
      check(x.device() == initial_[0].device(), "cannot mix ", x.get_device_name(), " and ",
            initial_[0].get_device_name(), "; bring the states and outputs to one with to_device");
    }
    const Expression packed = scope_.close(recurrence_, initial_, next);
    ScanResult result = unpack(packed, dynamic_cast<const ScanOp&>(op_of(packed)).routine);
    if (!stops_.empty())
      result.last.erase(result.last.begin(), result.last.begin() + state_.size());
    result.last.resize(state_.size());
    return result;
  }

 private:
  ComputationGraph& graph() const { return *initial_[0].pg; }

  /// Gives a minibatch to each state that has none, but gains one in a step.
  void fit_minibatches(const State& next) {
    for (bool changed = true; changed;) {
      changed = false;
      for (size_t i = 0; i < next.size(); ++i) {
        unsigned batch = next[i].dim().bd;
        for (const Expression& done : stops_) batch = std::max(batch, done.dim().bd);
        if (state_[i].dim().bd > 1 || batch == 1) continue;
        try {
          scope_.widen(state_[i], batch);
        } catch (const std::invalid_argument&) {
          refuse("state ", i, " is ", state_[i].dim(), " but gains a minibatch of ", batch,
                 " in a step; give the initial state that minibatch");
        }
        changed = true;
      }
    }
  }

  /// Adds a copy of the state, which is the one that users get, and then a flag that is 1 until an
  /// example stops. The body goes on seeing the state of that last step: the next one may lie
  /// outside its domain, and a NaN would reach the gradient even through a factor of 0.
  void add_stopping(State& next) {
    Expression done = stops_[0];
    for (size_t i = 1; i < stops_.size(); ++i) done = where(stops_[i], 1.F, done);
    State shown;
    for (const Expression& x : state_) shown.push_back(scope_.add_state(x.dim(), x.device()));
    const Dim dim({1}, done.dim().bd);
    const Expression running = scope_.add_state(dim, done.device());
    const Expression goes_on = where(with_dim(done, dim) == 0.F, running, 0.F);
    for (size_t i = 0; i < state_.size(); ++i) {
      next.push_back(where(running, next[i], shown[i]));
      next[i] = where(goes_on, next[i], state_[i]);
      initial_.push_back(initial_[i]);
    }
    for (Expression& output : outputs_) output = where(running, output, 0.F);
    initial_.push_back(ones(graph(), dim, done.device()));
    next.push_back(goes_on);
    recurrence_.stops = true;
  }

  LoopScope scope_;
  Recurrence recurrence_;
  State initial_, state_;
};

}  // namespace

Expression ScanStep::input(const Expression& sequence) const {
  return compose(Arguments(sequence, "ScanStep::input"), [&] {
    const Dim dim = sequence.dim();
    const unsigned steps = op_of(index_).index_limit;
    const unsigned axis = std::max(dim.nd, 1U) - 1;
    check(dim[axis] == steps, "the sequence ", dim, " does not end in an axis of ", steps,
          "; give it one part for each step");
    return add<SequenceStepOp>({sequence, index_}, axis);
  });
}

void ScanStep::output(const Expression& y) {
  in_op("ScanStep::output", [&] {
    check_floats(y, graph_of(index_), "the output");
    check(y.dim().nd < DYNET_MAX_TENSOR_DIM, y.dim(),
          " has no room for an axis of steps; reshape it");
  });
  outputs_.push_back(y);
}

void ScanStep::stop_if(const Expression& done) {
  in_op("ScanStep::stop_if", [&] {
    check_floats(done, graph_of(index_), "the condition");
    check(done.dim().batch_size() == 1, "the condition ", done.dim(),
          " is not a scalar; apply sum_elems to it");
  });
  stops_.push_back(done);
}

ScanResult detail::unpack(const Expression& packed, const Routine& routine) {
  ScanResult result;
  const Body& body = routine.body;
  for (size_t i = 0; i < body.results.size(); ++i) {
    const bool is_state = i < routine.recurrence.states;
    Dim dim = body.tape.op(is_state ? 1 + i : body.results[i]).dim();
    if (!is_state) dim.add_dim(routine.recurrence.steps);
    const bool is_all = dim.size() == routine.size();
    const auto begin = static_cast<unsigned>(routine.offset_of(i));
    const Expression part = is_all ? packed : pick_range(packed, begin, begin + dim.size());
    (is_state ? result.last : result.outputs).push_back(with_dim(part, dim));
  }
  return result;
}

ScanResult detail::add_scan(const Recurrence& how, const State& initial,
                            FunctionRef<State(const State&, ScanStep&)> body) {
  in_op("scan", [&] {
    check(!initial.empty(), "there is no state; give at least one expression");
    for (const Expression& x : initial) check_floats(x, graph_of(initial[0]), "the state");
    check(how.steps > 0, "there are no steps, so its outputs would be empty; give 1 or more");
  });
  Workspace& workspace = *initial[0].workspace;
  ScanResult result;
  {
    OpenScan open(how, initial);
    State next = body(open.state(), open);
    const NodeId first = workspace.tape.size();
    result = in_op("scan", [&] { return open.close(std::move(next)); });
    workspace.tape.attribute(first, "scan");
  }
  if (workspace.settings.immediate) workspace.interpreter().evaluate(workspace.tape.size() - 1);
  return result;
}

ScanResult scan(unsigned steps, const State& initial,
                FunctionRef<State(const State&, ScanStep&)> body) {
  return add_scan({.steps = steps}, initial, body);
}

State scan(unsigned steps, const State& initial, FunctionRef<State(const State&)> body) {
  if (steps == 0) return initial;
  return scan(steps, initial, [&](const State& state, ScanStep&) { return body(state); }).last;
}

}  // namespace dynet
