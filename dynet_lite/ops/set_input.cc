#include "dynet_lite/ops/set_input.h"

#include <algorithm>

#include "dynet_lite/graph/building.h"
#include "dynet_lite/nodes/indices.h"

namespace dynet {

using namespace detail;

namespace {

bool is_stored(const Op& op, DType type) { return op.type == type && op.is<StoredOp>(); }

template <class T>
void overwrite(const Expression& leaf, const std::vector<T>& items) {
  check(items.size() == leaf.dim().size(), "there are ", items.size(), " numbers but ", leaf.dim(),
        " needs ", leaf.dim().size(), "; give one for each element");
  // The tape made this copy, and hands it to its ops as constant.
  void* stored = const_cast<void*>(leaf.workspace->tape.node(leaf.i).source);
  std::ranges::copy(items, static_cast<T*>(stored));
  leaf.pg->invalidate();
}

}  // namespace

void set_input(const Expression& x, const std::vector<float>& values) {
  in_op(__func__, [&] {
    check(is_stored(op_of(x), DType::kFloat),
          "the expression is computed, or is read through a pointer; give an input");
    overwrite(x, values);
  });
}

void set_indices(const Expression& x, const std::vector<unsigned>& indices) {
  in_op(__func__, [&] {
    const Tape& tape = graph_of(x).workspace().tape;
    const Span<NodeId> arguments = tape.arguments(x.i);
    const Expression leaf(x.pg, arguments.empty() ? x.i : arguments[arguments.size() - 1]);
    check(is_stored(op_of(leaf), DType::kIndex),
          "the expression has no indices that were passed by value; give a lookup or a pick");
    check_in_range(indices, op_of(leaf).index_limit);
    overwrite(leaf, indices);
  });
}

}  // namespace dynet
