#include "dynet_lite/ops/population.h"

#include "dynet_lite/nodes/perturbed.h"
#include "dynet_lite/ops/composing.h"

namespace dynet::detail {
namespace {

Workspace& with_population(ComputationGraph& graph) {
  check(graph.workspace().settings.perturbation != nullptr,
        "the graph has no population; use the graph that the ESTrainer gives");
  return graph.workspace();
}

}  // namespace

void set_population(ComputationGraph& graph, const Perturbation& perturbation, Members members) {
  Workspace& workspace = graph.workspace();
  require(workspace.tape.size() == 0,
          "ESTrainer: the graph already has nodes; use a new one, or clear it");
  require(members.count > 0, "ESTrainer: the population is empty");
  workspace.settings.perturbation = &perturbation;
  workspace.settings.members = members;
  workspace.interpreter().reset();
}

void evaluate_population(const Expression& scalar, FitnessArray fitness) {
  in_op("ESTrainer",
        [&] { with_population(graph_of(scalar)).interpreter().check_scalar(scalar.i, "fitness"); });
  scalar.workspace->interpreter().evaluate_members(scalar.i, fitness);
}

Expression member_input(ComputationGraph& graph, const Dim& dim, const float* values,
                        unsigned members_per_value) {
  return compose(graph, [&] {
    const Members members = with_population(graph).settings.members;
    check(values != nullptr && members_per_value > 0, "there are no values");
    return add_leaf<MemberInputOp>(graph, values, dim, members.first, members_per_value,
                                   &device_or_default(nullptr));
  });
}

Expression member_lookup(const char* name, ComputationGraph& graph, const LookupParameter& table,
                         const unsigned* rows, unsigned members_per_value) {
  const auto build = [&] {
    const Settings& settings = with_population(graph).settings;
    const LookupParameterStorage& storage = table.get_storage();
    check(rows != nullptr, "the pointer to the rows is null");
    check(!settings.perturbation->part_of(storage), "the table ", storage.name,
          " is being searched; keep data in a collection of its own, or call set_updated(false)");
    const Expression indices =
        add_leaf<MemberInputOp>(graph, rows, Dim({1}), settings.members.first, members_per_value,
                                static_cast<uint32_t>(storage.values.size()));
    return add_rows(table, indices, false);
  };
  return compose(graph, build, name);
}

void step_members(const Expression& x) { graph_of(x).workspace().interpreter().step_members(x.i); }

const float* member_values(const Expression& x) {
  in_op(__func__, [&] { with_population(graph_of(x)); });
  return x.workspace->interpreter().member_values(x.i);
}

}  // namespace dynet::detail
