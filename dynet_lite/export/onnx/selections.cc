// The ops that follow indices, or make them.

#include "dynet_lite/export/onnx/converter.h"

namespace dynet::onnx_export {

/// A SelectOp's arrays as [minibatch, outer, axis, inner].
struct Converter::Picks {
  Ints source, picked;
  /// In a shape that broadcasts to that of the picked.
  Value indices;
};

Converter::Picks Converter::picks_of(const SelectOp& op) {
  const Dim& source = op.x_dim(0);
  const Dim& indices = op.x_dim(1);
  const AroundAxis around(source, op.axis());
  const bool is_per_element = op.indices() == SelectOp::Indices::kPerElement;
  const int64_t batch = op.axis() == kBatchAxis ? 1 : source.bd;
  const int64_t outer = around.outer / batch;
  const int64_t count = is_per_element ? indices[op.axis()] : indices.batch_size();
  const Ints picked = {std::max<int64_t>(batch, indices.bd), outer, count, around.inner};
  return {{batch, outer, around.extent, around.inner},
          picked,
          x(1, is_per_element ? picked : Ints{indices.bd, 1, count, 1})};
}

Value Converter::convert(const SelectOp& op) {
  const auto [shape, picked, indices] = picks_of(op);
  const Value source = x(0, shape);
  if (!indices.varies && indices.size() == picked[2]) {
    const Value list = graph_.reshape(indices, {picked[2]});
    return graph_.add("Gather", {source, list}, picked, {{"axis", -2}});
  }
  return graph_.gather(source, -2, indices, picked);
}

Value Converter::convert(const UnselectOp& op) {
  const auto [shape, picked, indices] = picks_of(op);
  const Value sums = graph_.scatter(x(2, picked), -2, indices, shape[2]);
  return picked[0] > shape[0] ? graph_.sum(sums, {0}) : sums;
}

Value Converter::convert(const OneHotOp& op) {
  const AroundAxis around(op.x_dim(1), op.axis());
  const Ints shape = {around.outer, around.extent, around.inner};
  const Value ones = graph_.expand(graph_.number(1), shape, false);
  return graph_.scatter(ones, -2, x(1, shape), op.dim()[op.axis()]);
}

Value Converter::convert(const TableRowsOp& op) {
  const int64_t picks = op.x_size(1);
  const int64_t row = op.size() / picks;
  return graph_.add("Gather", {x(0, {x(0).size() / row, row}), x(1, {picks})}, {picks, row});
}

Value Converter::convert(const RankOp& op) {
  const AroundAxis around(op.x_dim(0), op.axis());
  const int64_t k = op.size() / around.inner / around.outer;
  const Value scores = x(0, {around.outer, around.extent, around.inner});
  Value best = graph_.top_k(scores, -2, k, op.order() != RankOp::Order::kSmallestFirst).second;
  if (op.order() != RankOp::Order::kLargestByPosition) return best;
  return graph_.top_k(best, -2, k, false).first;
}

}  // namespace dynet::onnx_export
