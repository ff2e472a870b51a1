#include "dynet_lite/export/onnx/converter.h"

#include "dynet_lite/export/onnx/formulas.h"
#include "dynet_lite/export/onnx/layouts.h"

namespace dynet::onnx_export {

template <class First, class... Others>
Value Converter::convert_any(const Op& op) {
  if (const auto* typed = dynamic_cast<const First*>(&op)) return convert(*typed);
  if constexpr (sizeof...(Others) > 0) return convert_any<Others...>(op);
  refuse("ONNX has no such op; leave it out of the function");
}

void Converter::add_nodes(Span<NodeId> results) {
  std::vector<bool> is_needed(tape_.size());
  for (const NodeId result : results) is_needed[result] = true;
  for (NodeId node = tape_.size(); node-- > 0;) {
    if (!is_needed[node]) continue;
    for (const NodeId argument : tape_.arguments(node)) is_needed[argument] = true;
  }
  for (node_ = 0; node_ < tape_.size(); ++node_) {
    const Op& op = tape_.op(node_);
    if (!is_needed[node_] || op.arity() == 0 || op.type == DType::kShape) continue;
    // A subclass comes before its base.
    const auto convert_op = [&] {
      return convert_any<ElementwiseOp, AffineOp, BatchedProductOp, JoinOp, RepeatBatchOp,
                         SoftmaxOp, CumulativeSumOp, ChoiceOp, CheckedIndicesOp, ToFloatOp,
                         UnselectOp, SelectOp, OneHotOp, TableRowsOp, RankOp, ConvolutionOp,
                         MaxPoolOp, StepDrawOp>(op);
    };
    if (const auto* loop = dynamic_cast<const ScanOp*>(&op)) {
      values[node_] = convert(*loop);  // An error keeps the name of the op in its body.
    } else {
      values[node_] =
          op.kind == Op::Kind::kView ? x(0) : in_op(tape_.node(node_).function, convert_op);
    }
  }
}

Value Converter::samples_for(size_t argument, const Ints& loops) {
  const std::shared_ptr<NoiseSource>& source = draws[tape_.arguments(node_)[argument]];
  check(source != nullptr,
        "ONNX cannot give the noise of a seed; leave the seed out, or pass the samples in as an "
        "input");
  Value& samples = source->samples;
  if (samples.name.empty()) {
    const Value like = graph_.expand(graph_.number(0), loops, graph_.has_batch());
    samples = add_noise(graph_, source->distribution, like);
  }
  check(samples.size() == Value{"", loops}.size(),
        "ONNX cannot draw the same noise in two sizes; give all steps one minibatch");
  return graph_.reshape(samples, loops);
}

Value Converter::convert(const ElementwiseOp& op) {
  std::vector<const Layout*> layouts = {op.sum_layout()};
  for (const Instruction& term : op.formula()) {
    if (term.opcode == Opcode::kRead) layouts.push_back(term.layout);
  }
  const std::vector<size_t> extents = common_extents(op.steps(), layouts);
  Ints loops(extents.rbegin(), extents.rend());
  if (loops.empty()) loops = {1};
  // Where any shape will do, that of an argument spares a node.
  if (std::ranges::count(layouts, nullptr) == std::ssize(layouts) && !x(0).name.empty() &&
      x(0).size() == static_cast<int64_t>(op.steps()) && !x(0).shape.empty())
    loops = x(0).shape;

  std::vector<Value> terms;
  for (const Instruction& term : op.formula()) {
    if (term.opcode == Opcode::kRead) {
      terms.push_back(read_through(graph_, x(term.operand), term.layout, loops));
    } else if (term.opcode == Opcode::kNoise) {
      terms.push_back(samples_for(term.operand, loops));
    } else {
      const bool has_operand = term.operand != Instruction::kNoOperand;
      const void* scalar =
          has_operand ? tape_.node(tape_.arguments(node_)[term.operand]).source : &term.constant;
      terms.push_back(add_functor(graph_, *term.functor, *static_cast<const float*>(scalar),
                                  terms[term.a], terms[term.b]));
    }
  }
  const Value result = graph_.expand(terms.back(), loops, false);
  return op.sum_layout() != nullptr ? sum_through(graph_, result, *op.sum_layout(), op.size())
                                    : result;
}

// In reverse, W x is x W.
Value Converter::convert(const AffineOp& op) {
  const int64_t rows = op.x_dim(0).rows();
  const int64_t depth = op.x_dim(0).cols();
  const int64_t columns = op.size() / rows;
  const bool is_vector = columns == 1 && !x(0).varies;
  const Ints shape = is_vector ? Ints{rows} : Ints{columns, rows};
  const Value input = x(1, is_vector ? Ints{depth} : Ints{columns, depth});
  Value product = graph_.add("MatMul", {input, x(0, {depth, rows})}, shape);
  if (op.arity() == 2) return product;
  const Ints bias = !op.shares(2) ? shape : x(2).varies && !is_vector ? Ints{1, rows} : Ints{rows};
  return graph_.map("Add", {product, x(2, bias)});
}

Value Converter::convert(const BatchedProductOp& op) {
  const Dim& a = op.x_dim(0);
  const Dim& b = op.x_dim(1);
  return graph_.add("MatMul", {x(1, {b.bd, b.cols(), b.rows()}), x(0, {a.bd, a.cols(), a.rows()})},
                    {op.dim().bd, b.cols(), a.rows()});
}

Value Converter::convert(const JoinOp& op) {
  const int64_t batch = op.dim().bd;
  std::vector<Value> parts;
  for (size_t i = 0; i < op.arity(); ++i) {
    const Dim& dim = op.x_dim(i);
    const int64_t runs = op.axis < kBatchAxis ? AroundAxis(dim, op.axis).outer / dim.bd : 1;
    const int64_t run = dim.batch_size() / runs;
    if (op.axis == kBatchAxis || batch * runs == 1) {
      parts.push_back(x(i, {dim.size()}));
    } else {
      parts.push_back(graph_.expand(x(i, {dim.bd, runs, run}), {batch, runs, run}, false));
    }
  }
  if (op.axis == JoinOp::kNoAxis) return graph_.map("Sum", parts);
  return graph_.concatenate(parts, parts[0].shape.size() - 1);
}

Value Converter::convert(const RepeatBatchOp& op) {
  const int64_t size = op.x_size(0);
  return graph_.expand(x(0, {1, size}), {static_cast<int64_t>(op.size()) / size, size}, false);
}

Value Converter::convert(const SoftmaxOp& op) {
  const int64_t rows = op.x_dim(0).rows();
  const int64_t columns = op.x_size(0) / rows;
  const Value scores = x(0, {columns, rows});
  if (op.which() == SoftmaxKind::kLogSumExp)
    return graph_.add("ReduceLogSumExp", {scores}, {columns, 1}, {{"axes", Ints{-1}}});
  const bool is_plain = op.which() == SoftmaxKind::kProbabilities;
  Value result = graph_.map(is_plain ? "Softmax" : "LogSoftmax", {scores});
  // A column that is all masked gives no NaN here.
  const Value largest = graph_.add("ReduceMax", {scores}, {columns, 1}, {{"axes", Ints{-1}}});
  const Value is_masked = graph_.map("Equal", {largest, graph_.number(-INFINITY)});
  result = graph_.map("Where", {is_masked, graph_.number(is_plain ? 0 : -INFINITY), result});
  if (op.which() != SoftmaxKind::kPickNegLog) return result;
  return graph_.map("Neg", {graph_.gather(result, -1, x(1, {x(1).size(), 1}), {columns, 1})});
}

Value Converter::convert(const CumulativeSumOp& op) {
  const AroundAxis around(op.dim(), op.axis());
  const Ints shape = {around.outer, around.extent, around.inner};
  return graph_.add("CumSum", {x(0, shape), graph_.ints({-2}, {})}, shape,
                    {{"reverse", op.is_reversed()}});
}

}  // namespace dynet::onnx_export
