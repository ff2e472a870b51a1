#include "dynet_lite/ops/indices.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "dynet_lite/devices/util/float_mode.h"
#include "dynet_lite/nodes/indices.h"
#include "dynet_lite/ops/composing.h"

namespace dynet {

using namespace detail;

namespace {

using Lists = Indices::Lists;

unsigned extent_of(size_t count) {
  return static_cast<unsigned>(std::min(count, kMaxTensorSize + 1));
}

Dim dim_of_vector(size_t count, IndexShape shape) {
  return shape == IndexShape::kList ? Dim({extent_of(count)}) : Dim({1}, extent_of(count));
}

Dim dim_of_lists(Span<std::vector<unsigned>> lists) {
  return Dim({extent_of(lists[0].size())}, extent_of(lists.size()));
}

// A bound vector that is empty keeps its leaf's shape, and loading it throws.
template <IndexShape kShape>
const Op& follow_vector(OpTable& table, const Op& leaf, const void* source) {
  const size_t count = static_cast<const std::vector<unsigned>*>(source)->size();
  if (count == 0) return leaf;
  return table.find_leaf<BoundIndicesOp>(dim_of_vector(count, kShape), leaf.index_limit);
}

const Op& follow_lists(OpTable& table, const Op& leaf, const void* source) {
  const Lists& lists = *static_cast<const Lists*>(source);
  if (lists.empty() || lists[0].empty()) return leaf;
  return table.find_leaf<BoundIndexListsOp>(dim_of_lists(lists), leaf.index_limit);
}

template <class Leaf>
Expression add_followed(ComputationGraph& graph, const void* source, const Dim& unfilled,
                        unsigned limit, Tape::LeafUpdate follow) {
  Tape& tape = graph.workspace().tape;
  const Op& op = follow(tape.table, tape.table.find_leaf<Leaf>(unfilled, limit), source);
  const Expression leaf = add_leaf(graph, op, source);
  tape.watch(leaf.i, follow);
  return leaf;
}

Expression add_lists(ComputationGraph& graph, Span<std::vector<unsigned>> lists, unsigned limit) {
  check(!lists.empty() && !lists[0].empty(), "there are no indices; give at least one");
  const Dim dim = dim_of_lists(lists);
  void* stored = graph.workspace().tape.data.allocate(checked_size(dim) * sizeof(unsigned));
  copy_lists(lists, dim.rows(), limit, static_cast<unsigned*>(stored));
  return add_leaf<StoredOp>(graph, stored, dim, limit);
}

void check_holds_indices(const Expression& x) {
  check(x.holds_indices(), "the expression ", x.dim(),
        " holds floats; make indices with argmax_index, random_categorical_index or index_input");
}

Expression below_limit(ComputationGraph& graph, const Expression& indices, unsigned limit) {
  check(&graph_of(indices) == &graph,
        "the indices belong to another graph; build them in this one");
  check_holds_indices(indices);
  return op_of(indices).index_limit <= limit ? indices : add<CheckedIndicesOp>(indices, limit);
}

Expression choose_largest(const Expression& scores, float least) {
  const auto [place, best] = top_of_columns(scores);
  return add<ChoiceOp>({place, best}, least);
}

}  // namespace

Expression detail::add_indices(ComputationGraph& graph, const Indices& indices, unsigned limit,
                               IndexShape shape, unsigned unfilled) {
  using Kind = Indices::Kind;
  if (indices.kind() == Kind::kValues) {
    const Span<unsigned> values = indices.values();
    check(!values.empty(), "there are no indices; give at least one");
    check_in_range(values, limit);
    return add_leaf<StoredOp>(graph, keep(graph, values), dim_of_vector(values.size(), shape),
                              limit);
  }
  if (indices.kind() == Kind::kLists) return add_lists(graph, indices.lists(), limit);
  const void* source = indices.address();
  check(source != nullptr, "the pointer to the indices is null");
  switch (indices.kind()) {
    case Kind::kBoundValue:
      return add_leaf<BoundOp>(graph, source, Dim({1}), limit);
    case Kind::kBoundValues:
      return add_followed<BoundIndicesOp>(graph, source, dim_of_vector(unfilled, shape), limit,
                                          shape == IndexShape::kList
                                              ? follow_vector<IndexShape::kList>
                                              : follow_vector<IndexShape::kPerExample>);
    case Kind::kBoundLists:
      return add_followed<BoundIndexListsOp>(graph, source, Dim({unfilled}), limit, follow_lists);
    default:
      return below_limit(graph, *static_cast<const Expression*>(source), limit);
  }
}

Expression index_input(ComputationGraph& g, const Indices& indices) {
  return compose(g, [&] { return add_indices(g, indices, UINT32_MAX); });
}

Expression argmax_index(const Expression& x) {
  return compose(x, [&] { return choose_largest(x, -INFINITY); });
}

Expression random_categorical_index(const Expression& logits,
                                    const std::optional<NoiseSeed>& seed) {
  return compose(logits, [&] {
    return choose_largest(with_gumbel_noise(logits, seed), std::numeric_limits<float>::lowest());
  });
}

Expression to_float(const Expression& indices, Device* device) {
  return compose(indices, [&] {
    check_holds_indices(indices);
    return add<ToFloatOp>(indices, &device_or_default(device));
  });
}

std::vector<unsigned> as_indices(const Expression& indices) {
  in_op(__func__, [&] { check_holds_indices(indices); });
  Interpreter& interpreter = indices.workspace->interpreter();
  require(interpreter.has_one_value(indices.i),
          "as_indices: each member of the population has its own; read them with Rollout::forward");
  interpreter.evaluate(indices.i);
  const FloatModeScope mode;
  std::vector<unsigned> values(indices.dim().size());
  indices.device()->copy(values.data(), interpreter.evaluator().value(indices.i),
                         values.size() * sizeof(unsigned));
  return values;
}

}  // namespace dynet
