#include "dynet_lite/engine/building.h"
#include "dynet_lite/nodes/perturbed.h"
#include "dynet_lite/ops/inputs.h"
#include "dynet_lite/params/parameter.h"

namespace dynet {

using namespace detail;

namespace {

/// A constant is the same for all members.
std::optional<PerturbedPart> perturbed_part(ComputationGraph& g,
                                            const ParameterStorageBase& storage, bool trains,
                                            Reading reading) {
  const Perturbation* perturbation = g.workspace().perturbation;
  if (perturbation == nullptr) return std::nullopt;
  perturbation->note(storage, trains ? reading : Reading::kConstant);
  return trains ? perturbation->part_of(storage) : std::nullopt;
}

template <class Handle>
Expression add_parameter(const char* name, ComputationGraph& g, const Handle& handle, bool trains) {
  ParameterStorageBase* storage = &handle.get_storage();
  Tape& tape = g.workspace().tape;
  const Op& op = find_leaf<ParameterOp>(tape.table, name, storage, storage->id, trains);
  const std::optional<PerturbedPart> part = perturbed_part(g, *storage, trains, Reading::kWhole);
  // The members' weights come right after the stored ones.
  if (const NodeId known = tape.first_with(op); known < tape.size())
    return {&g, part ? known + 1 : known};
  const Expression stored = add_leaf(g, op, nullptr);
  tape.remember(stored.i, handle.p);
  if (!part) return stored;
  // At low rank the weights are a matrix, in which each entry of a table is a column.
  const Dim& dim = handle.get_storage().dim;
  const unsigned rows = std::is_same_v<Handle, LookupParameter> ? dim.size() : dim.rows();
  return add<MemberWeightsOp>(name, {stored}, part->first, part->rank, rows);
}

template <class Rows>
Expression add_lookup(const char* name, ComputationGraph& g, const LookupParameter& p,
                      const Rows& rows, bool trains) {
  LookupParameterStorage* table = &p.get_storage();
  const Expression indices =
      add_indices(name, g, rows, static_cast<unsigned>(table->values.size()));
  const Expression stored = add_rows(name, p, indices, trains);
  const std::optional<PerturbedPart> part = perturbed_part(g, *table, trains, Reading::kRows);
  return part ? add<PerturbedRowsOp>(name, {stored, indices}, part->first, part->rank) : stored;
}

}  // namespace

Expression parameter(ComputationGraph& g, const Parameter& p) {
  return add_parameter("parameter", g, p, true);
}
Expression parameter(ComputationGraph& g, const LookupParameter& p) {
  return add_parameter("parameter", g, p, true);
}
Expression const_parameter(ComputationGraph& g, const Parameter& p) {
  return add_parameter("const_parameter", g, p, false);
}
Expression const_parameter(ComputationGraph& g, const LookupParameter& p) {
  return add_parameter("const_parameter", g, p, false);
}

Expression lookup(ComputationGraph& g, const LookupParameter& p, unsigned row) {
  return add_lookup("lookup", g, p, row, true);
}
Expression lookup(ComputationGraph& g, const LookupParameter& p, Pointer<const unsigned> row) {
  return add_lookup("lookup", g, p, row, true);
}
Expression lookup(ComputationGraph& g, const LookupParameter& p,
                  const std::vector<unsigned>& rows) {
  return add_lookup("lookup", g, p, rows, true);
}
Expression lookup(ComputationGraph& g, const LookupParameter& p,
                  Pointer<const std::vector<unsigned>> rows) {
  return add_lookup("lookup", g, p, rows, true);
}
Expression const_lookup(ComputationGraph& g, const LookupParameter& p, unsigned row) {
  return add_lookup("const_lookup", g, p, row, false);
}
Expression const_lookup(ComputationGraph& g, const LookupParameter& p,
                        Pointer<const unsigned> row) {
  return add_lookup("const_lookup", g, p, row, false);
}
Expression const_lookup(ComputationGraph& g, const LookupParameter& p,
                        const std::vector<unsigned>& rows) {
  return add_lookup("const_lookup", g, p, rows, false);
}
Expression const_lookup(ComputationGraph& g, const LookupParameter& p,
                        Pointer<const std::vector<unsigned>> rows) {
  return add_lookup("const_lookup", g, p, rows, false);
}

}  // namespace dynet
