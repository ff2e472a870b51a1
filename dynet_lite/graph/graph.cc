#include "dynet_lite/graph/graph.h"

#include "dynet_lite/engine/building.h"
#include "dynet_lite/engine/user_op.h"
#include "dynet_lite/ops/inputs.h"
#include "dynet_lite/runtime/init.h"

namespace dynet {
namespace {

thread_local unsigned current_graph_id = 0;

}  // namespace

int get_number_of_active_graphs() { return static_cast<int>(detail::Workspace::active_count()); }

unsigned get_current_graph_id() { return current_graph_id; }

ComputationGraph::ComputationGraph() : ComputationGraph(autobatch_flag != 0) {}

ComputationGraph::ComputationGraph(bool batched) : workspace_(detail::Workspace::acquire()) {
  clear();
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
  own("forward", last).require_one_value("forward", last.i);
  workspace_.invalidate();
  return workspace_.value(last.i);
}

const Tensor& ComputationGraph::incremental_forward(const Expression& last) {
  own("incremental_forward", last).require_one_value("value", last.i);
  return workspace_.value(last.i);
}

void ComputationGraph::invalidate() { workspace_.invalidate(); }

void ComputationGraph::backward(const Expression& loss, bool full) {
  own("backward", loss).backward(loss.i, full);
}

const Tensor& ComputationGraph::get_gradient(const Expression& x) {
  return own("get_gradient", x).gradient(x.i);
}

void ComputationGraph::clear() {
  workspace_.start_graph();
  current_graph_id = workspace_.graph_id();
}

void ComputationGraph::checkpoint() { workspace_.checkpoint(); }

void ComputationGraph::revert() { workspace_.revert(); }

void ComputationGraph::set_immediate_compute(bool immediate) { workspace_.immediate = immediate; }

void ComputationGraph::set_check_validity(bool check) { workspace_.checked = check; }

unsigned ComputationGraph::get_id() const { return workspace_.graph_id(); }

VariableIndex ComputationGraph::adopt(std::unique_ptr<Node> node, Device* device) {
  if (device != nullptr) node->device = device;
  return detail::add_user_node(*this, std::move(node)).i;
}

VariableIndex ComputationGraph::moved(VariableIndex node, Device* device) {
  return device != nullptr ? to_device({this, node}, device).i : node;
}

VariableIndex ComputationGraph::add_input(real value, detail::Pointer<Device> device) {
  return input(*this, value, device).i;
}
VariableIndex ComputationGraph::add_input(detail::Pointer<const real> value, Device* device) {
  return input(*this, value, device).i;
}
VariableIndex ComputationGraph::add_input(const Dim& d, const std::vector<float>& values,
                                          detail::Pointer<Device> device) {
  return input(*this, d, values, device).i;
}
VariableIndex ComputationGraph::add_input(const Dim& d,
                                          detail::Pointer<const std::vector<float>> values,
                                          Device* device) {
  return input(*this, d, values, device).i;
}
VariableIndex ComputationGraph::add_input(const Dim& d, const std::vector<unsigned>& positions,
                                          const std::vector<float>& values, Device* device,
                                          float others) {
  return input(*this, d, positions, values, others, device).i;
}

VariableIndex ComputationGraph::add_parameters(const Parameter& p) { return parameter(*this, p).i; }
VariableIndex ComputationGraph::add_parameters(const LookupParameter& p) {
  return parameter(*this, p).i;
}
VariableIndex ComputationGraph::add_const_parameters(const Parameter& p) {
  return const_parameter(*this, p).i;
}
VariableIndex ComputationGraph::add_const_parameters(const LookupParameter& p) {
  return const_parameter(*this, p).i;
}

VariableIndex ComputationGraph::add_lookup(const LookupParameter& p, unsigned row) {
  return lookup(*this, p, row).i;
}
VariableIndex ComputationGraph::add_lookup(const LookupParameter& p,
                                           detail::Pointer<const unsigned> row) {
  return lookup(*this, p, row).i;
}
VariableIndex ComputationGraph::add_lookup(const LookupParameter& p,
                                           const std::vector<unsigned>& rows) {
  return lookup(*this, p, rows).i;
}
VariableIndex ComputationGraph::add_lookup(const LookupParameter& p,
                                           detail::Pointer<const std::vector<unsigned>> rows) {
  return lookup(*this, p, rows).i;
}
VariableIndex ComputationGraph::add_const_lookup(const LookupParameter& p, unsigned row) {
  return const_lookup(*this, p, row).i;
}
VariableIndex ComputationGraph::add_const_lookup(const LookupParameter& p,
                                                 detail::Pointer<const unsigned> row) {
  return const_lookup(*this, p, row).i;
}
VariableIndex ComputationGraph::add_const_lookup(const LookupParameter& p,
                                                 const std::vector<unsigned>& rows) {
  return const_lookup(*this, p, rows).i;
}
VariableIndex ComputationGraph::add_const_lookup(
    const LookupParameter& p, detail::Pointer<const std::vector<unsigned>> rows) {
  return const_lookup(*this, p, rows).i;
}

}  // namespace dynet
