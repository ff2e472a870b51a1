// The members by which DyNet's programs add nodes to a graph, which itself knows no op.

#include "dynet_lite/ops/inputs.h"

namespace dynet {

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

VariableIndex ComputationGraph::add_lookup(const LookupParameter& p, const detail::Indices& rows) {
  return lookup(*this, p, rows).i;
}

VariableIndex ComputationGraph::add_const_lookup(const LookupParameter& p,
                                                 const detail::Indices& rows) {
  return const_lookup(*this, p, rows).i;
}

}  // namespace dynet
