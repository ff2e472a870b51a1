#include <optional>

#include "dynet_lite/nodes/perturbed.h"
#include "dynet_lite/nodes/selection.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/pullback.h"

namespace dynet {

using namespace detail;

namespace {

/// A constant is the same for all members.
std::optional<PerturbedPart> perturbed_part(ComputationGraph& g,
                                            const ParameterStorageBase& storage, bool trains,
                                            Reading reading) {
  const Perturbation* perturbation = g.workspace().settings.perturbation;
  if (perturbation == nullptr) return std::nullopt;
  perturbation->note(storage, trains ? reading : Reading::kConstant);
  return trains ? perturbation->part_of(storage) : std::nullopt;
}

template <class Handle>
Expression add_parameter(ComputationGraph& g, const Handle& handle, bool trains,
                         Reading reading = Reading::kWhole) {
  ParameterStorageBase* storage = &handle.get_storage();
  Tape& tape = g.workspace().tape;
  const Op& op = tape.table.find_leaf<ParameterOp>(storage, storage->id, trains);
  const std::optional<PerturbedPart> part = perturbed_part(g, *storage, trains, reading);
  // The members' weights come right after the stored ones.
  if (const NodeId known = tape.first_with(op); known < tape.size())
    return {&g, part ? known + 1 : known};
  const auto add_stored = [&] {
    const Expression stored = add_leaf(g, op, nullptr);
    tape.remember(stored.i, handle.p);
    return stored;
  };
  if (!part) return add_stored();
  // At low rank the weights are a matrix, in which each entry of a table is a column.
  const Dim& dim = handle.get_storage().dim;
  const unsigned rows = std::is_same_v<Handle, LookupParameter> ? dim.size() : dim.rows();
  return add<MemberWeightsOp>(add_stored(), part->first, part->rank, rows);
}

Expression add_table_rows(const LookupParameter& p, const Expression& indices, bool trains) {
  Expression table = add_parameter(*indices.pg, p, trains, Reading::kRows);
  if (!op_of(table).is_parameter()) table = {table.pg, table.i - 1};
  return add<TableRowsOp>({table, indices}, identity_of(table));
}

/// The gradient of a table of `count` rows, given that of the rows which the indices name.
Expression scatter_rows(const Expression& dy, const Expression& indices, unsigned count) {
  const unsigned picks = indices.dim().size();
  const unsigned size = dy.dim().size() / picks;
  const Expression rows = with_dim(indices, {picks});
  return unselect(with_dim(dy, {size, picks}), rows, {size, count}, 1, SelectOp::Indices::kList);
}

Expression add_lookup(ComputationGraph& g, const LookupParameter& p, const Indices& rows,
                      bool trains) {
  const LookupParameterStorage& table = p.get_storage();
  const auto count = static_cast<unsigned>(table.values.size());
  const Expression indices = add_indices(g, rows, count);
  const bool is_in_loop = !g.workspace().loop_counters.empty();
  const Expression stored =
      is_in_loop ? add_table_rows(p, indices, trains) : add_rows(p, indices, trains);
  const std::optional<PerturbedPart> part = perturbed_part(g, table, trains, Reading::kRows);
  return part ? add<PerturbedRowsOp>({stored, indices}, part->first, part->rank, count) : stored;
}

}  // namespace

Expression detail::add_rows(const LookupParameter& table, const Expression& indices, bool trains) {
  LookupParameterStorage* storage = &table.get_storage();
  const Expression rows = add<LookupOp>(indices, storage, storage->id, trains);
  Tape& tape = rows.workspace->tape;
  if (tape.first_with(tape.op(rows.i)) >= rows.i) tape.remember(rows.i, table.p);
  return rows;
}

Expression parameter(ComputationGraph& g, const Parameter& p) {
  return compose(g, [&] { return add_parameter(g, p, true); });
}

Expression parameter(ComputationGraph& g, const LookupParameter& p) {
  return compose(g, [&] { return add_parameter(g, p, true); });
}

Expression const_parameter(ComputationGraph& g, const Parameter& p) {
  return compose(g, [&] { return add_parameter(g, p, false); });
}

Expression const_parameter(ComputationGraph& g, const LookupParameter& p) {
  return compose(g, [&] { return add_parameter(g, p, false); });
}

Expression lookup(ComputationGraph& g, const LookupParameter& p, const Indices& rows) {
  return compose(g, [&] { return add_lookup(g, p, rows, true); });
}

Expression const_lookup(ComputationGraph& g, const LookupParameter& p, const Indices& rows) {
  return compose(g, [&] { return add_lookup(g, p, rows, false); });
}

void detail::pull_back(const OffsetOp& /*op*/, Pullback& at) { at.give(0, at.dy); }

void detail::pull_back(const LookupOp& op, Pullback& at) {
  at.give_to_table(scatter_rows(at.dy, at.x(0), op.parameter->table->values.size()));
}

void detail::pull_back(const TableRowsOp& op, Pullback& at) {
  const Dim& table = op.x_dim(0);
  at.give(0, scatter_rows(at.dy, at.x(1), table[table.nd - 1]));
}

}  // namespace dynet
