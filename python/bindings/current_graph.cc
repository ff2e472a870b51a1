#include "current_graph.h"

#include <array>
#include <utility>

#include <dynet/init.h>

namespace dynet::python {
namespace {

ComputationGraph* own_graph = nullptr;
ComputationGraph* borrowed_graph = nullptr;
uint64_t present_version = 0;
uint64_t latest_version = 0;

/// By whether they batch. They are cleared and never destroyed, as a scan that is being built may
/// refer to one.
std::array<ComputationGraph*, 2> own_graphs{};

ComputationGraph* graph_that(bool batches) {
  ComputationGraph*& kept = own_graphs[batches ? 1 : 0];
  if (kept == nullptr) kept = new ComputationGraph(batches);
  return kept;
}

}  // namespace

ComputationGraph& graph() {
  if (borrowed_graph != nullptr) return *borrowed_graph;
  if (own_graph == nullptr) own_graph = graph_that(autobatch_flag != 0);
  return *own_graph;
}

uint64_t graph_version() { return present_version; }

void renew_graph(bool immediate, bool checked, std::optional<bool> batched) {
  if (borrowed_graph != nullptr) return;
  graph().clear();
  own_graph = graph_that(batched.value_or(autobatch_flag != 0));
  own_graph->set_immediate_compute(immediate);
  own_graph->set_check_validity(checked);
  own_graph->set_training(true);
  present_version = ++latest_version;
}

void abandon_graph() {
  own_graphs = {};
  own_graph = borrowed_graph = nullptr;
  present_version = ++latest_version;
}

BorrowedGraph::BorrowedGraph(ComputationGraph& borrowed)
    : outer_(std::exchange(borrowed_graph, &borrowed)),
      outer_version_(std::exchange(present_version, ++latest_version)) {}

BorrowedGraph::~BorrowedGraph() {
  borrowed_graph = outer_;
  present_version = outer_version_;
}

}  // namespace dynet::python
