#include "dynet_lite/graph/graph.h"

#include "dynet_lite/engine/workspace_pool.h"
#include "dynet_lite/graph/building.h"
#include "dynet_lite/graph/flags.h"

namespace dynet {
namespace {

thread_local unsigned current_graph_id = 0;

}  // namespace

int autobatch_flag = 1;
int profiling_flag = 0;

int get_number_of_active_graphs() { return static_cast<int>(detail::active_workspace_count()); }

unsigned get_current_graph_id() { return current_graph_id; }

ComputationGraph::ComputationGraph() : ComputationGraph(autobatch_flag != 0) {}

ComputationGraph::ComputationGraph(bool batched) : workspace_(detail::acquire_workspace()) {
  workspace_.settings = {};
  workspace_.settings.scheduled = batched;
  clear();
}

ComputationGraph::~ComputationGraph() { detail::release_workspace(workspace_); }

void ComputationGraph::check_own(const Expression& x, const char* function) const {
  detail::require(
      &detail::graph_of(x, function) == this, function,
      ": the Expression belongs to another graph; call this on the graph that built it");
}

void ComputationGraph::check_one_value(const Expression& x, const char* function) const {
  check_own(x, function);
  detail::require(workspace_.interpreter().has_one_value(x.i), function, ": ",
                  workspace_.tape.node(x.i).function,
                  " has one value for each member of the population; return it as the fitness, or "
                  "read it with Rollout::forward or in ESTrainer::evaluate");
}

const Tensor& ComputationGraph::forward(const Expression& last) {
  check_one_value(last, "forward");
  invalidate();
  return workspace_.interpreter().value(last.i);
}

const Tensor& ComputationGraph::incremental_forward(const Expression& last) {
  check_one_value(last, "incremental_forward");
  return workspace_.interpreter().value(last.i);
}

void ComputationGraph::invalidate() { workspace_.interpreter().invalidate(); }

void ComputationGraph::backward(const Expression& loss, bool full) {
  check_own(loss, "backward");
  workspace_.interpreter().backward(loss.i, full);
}

const Tensor& ComputationGraph::get_gradient(const Expression& x) {
  check_own(x, "get_gradient");
  return workspace_.interpreter().gradient(x.i);
}

void ComputationGraph::clear() {
  workspace_.settings.profiled = profiling_flag != 0;
  workspace_.start_graph();
  current_graph_id = workspace_.graph_id();
}

void ComputationGraph::checkpoint() { workspace_.interpreter().checkpoint(); }

void ComputationGraph::revert() { workspace_.interpreter().revert(); }

void ComputationGraph::set_training(bool training) { workspace_.settings.training = training; }

bool ComputationGraph::is_training() const { return workspace_.settings.training; }

void ComputationGraph::set_immediate_compute(bool immediate) {
  workspace_.settings.immediate = immediate;
}

void ComputationGraph::set_check_validity(bool check) { workspace_.settings.checked = check; }

unsigned ComputationGraph::get_id() const { return workspace_.graph_id(); }

}  // namespace dynet
