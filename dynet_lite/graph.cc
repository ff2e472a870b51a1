#include "dynet_lite/graph.h"

#include "dynet_lite/engine/building.h"
#include "dynet_lite/init.h"

namespace dynet {

ComputationGraph::ComputationGraph() : ComputationGraph(autobatch_flag != 0) {}

ComputationGraph::ComputationGraph(bool batched) : workspace_(detail::Workspace::acquire()) {
  workspace_.start_graph();
  workspace_.perturbation = nullptr;
  workspace_.scheduled = batched;
  workspace_.immediate = false;
  workspace_.checked = false;
}

ComputationGraph::~ComputationGraph() { workspace_.release(); }

detail::Workspace& ComputationGraph::own(const char* name, const Expression& x) const {
  detail::require(
      &detail::workspace_of(name, x) == &workspace_, name,
      ": the Expression belongs to another graph; call this on the graph that built it");
  return workspace_;
}

const Tensor& ComputationGraph::forward(const Expression& last) {
  own("forward", last).invalidate();
  return workspace_.value(last.i);
}

const Tensor& ComputationGraph::incremental_forward(const Expression& last) {
  const detail::Op& op = own("incremental_forward", last).tape.op(last.i);
  detail::require(workspace_.values.members_of(*op.shape) == 1, "value: ", op.name,
                  " has one value for each member of the population; return it as the fitness, or "
                  "read it in a simulation");
  return workspace_.value(last.i);
}

void ComputationGraph::invalidate() { workspace_.invalidate(); }

void ComputationGraph::backward(const Expression& loss, bool full) {
  own("backward", loss).backward(loss.i, full);
}

const Tensor& ComputationGraph::get_gradient(const Expression& x) {
  return own("get_gradient", x).gradient(x.i);
}

void ComputationGraph::clear() { workspace_.start_graph(); }

void ComputationGraph::checkpoint() { workspace_.checkpoint(); }

void ComputationGraph::revert() { workspace_.revert(); }

void ComputationGraph::set_immediate_compute(bool immediate) { workspace_.immediate = immediate; }

void ComputationGraph::set_check_validity(bool check) { workspace_.checked = check; }

unsigned ComputationGraph::get_id() const { return workspace_.graph_id(); }

}  // namespace dynet
