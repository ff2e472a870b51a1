#pragma once

#include <map>
#include <memory>
#include <vector>

#include "dynet_lite/engine/scan_op.h"
#include "dynet_lite/export/onnx/graph.h"
#include "dynet_lite/nodes/joins.h"
#include "dynet_lite/nodes/products.h"
#include "dynet_lite/nodes/reductions.h"
#include "dynet_lite/nodes/softmax.h"
#include "dynet_lite/nodes/steps.h"
#include "dynet_lite/nodes/windows.h"

namespace dynet::onnx_export {

using namespace detail;

/// The noise of one Draw. ONNX cannot draw the same samples twice, so it keeps them for a second
/// reader.
struct NoiseSource {
  Distribution distribution;
  /// Without a name until they are drawn.
  Value samples = {};
  bool is_stepped = false;
};

/// Adds the nodes of a tape to a graph. A node's value may have any shape of the right size.
class Converter {
 public:
  Converter(const Tape& tape, Graph& graph) : values(tape.size()), tape_(tape), graph_(graph) {}

  /// Adds those under the results that have no value yet. Throws an OpFailure that names the op if
  /// one has no counterpart, or NeedsFixedBatch.
  void add_nodes(Span<NodeId> results);

  /// By node. The caller gives those of the leaves that hold floats or indices.
  std::vector<Value> values;
  std::map<NodeId, std::shared_ptr<NoiseSource>> draws;

 private:
  template <class First, class... Others>
  Value convert_any(const Op& op);
  /// Argument i of the present node, as it is or in that shape.
  const Value& x(size_t i) const { return values[tape_.arguments(node_)[i]]; }
  Value x(size_t i, const Ints& shape) const { return graph_.reshape(x(i), shape); }
  Value samples_for(size_t argument, const Ints& loops);

  Value convert(const ElementwiseOp& op);
  Value convert(const AffineOp& op);
  Value convert(const BatchedProductOp& op);
  Value convert(const JoinOp& op);
  Value convert(const RepeatBatchOp& op);
  Value convert(const SoftmaxOp& op);
  Value convert(const CumulativeSumOp& op);
  Value convert(const ChoiceOp& /*op*/) { return x(0); }
  Value convert(const CheckedIndicesOp& /*op*/) { return x(0); }
  Value convert(const ToFloatOp& /*op*/) { return graph_.cast(x(0), Type::kFloat); }

  // In selections.cc.
  struct Picks;
  Picks picks_of(const SelectOp& op);
  Value convert(const UnselectOp& op);
  Value convert(const SelectOp& op);
  Value convert(const OneHotOp& op);
  Value convert(const TableRowsOp& op);
  Value convert(const RankOp& op);

  // In windows.cc.
  Value convert(const ConvolutionOp& op);
  Value convert(const MaxPoolOp& op);

  // In loops.cc.
  Value convert(const ScanOp& op);
  Value convert(const StepDrawOp& op);

  const Tape& tape_;
  Graph& graph_;
  NodeId node_ = 0;
};

}  // namespace dynet::onnx_export
