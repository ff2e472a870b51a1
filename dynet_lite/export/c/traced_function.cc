#include "dynet_lite/export/c/traced_function.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "dynet_lite/engine/scan_op.h"
#include "dynet_lite/nodes/elementwise.h"
#include "dynet_lite/nodes/leaves.h"

namespace dynet::detail {
namespace {

/// A number that an index input stays below if it is to pass the checks of its readers.
uint32_t tightest_limit(const Tape& tape, NodeId input) {
  uint32_t limit = tape.op(input).index_limit;
  std::set<NodeId> copies = {input};
  for (NodeId node = input + 1; node < tape.size(); ++node) {
    const Op& op = tape.op(node);
    for (NodeId i = 0; i < op.arity(); ++i) {
      if (!copies.contains(tape.arguments(node)[i])) continue;
      if (const auto* loop = dynamic_cast<const ScanOp*>(&op)) {
        limit = std::min(limit, tightest_limit(loop->routine.body.tape, 1 + i));
      } else if (op.type == DType::kIndex) {
        limit = std::min(limit, op.index_limit);
        copies.insert(node);
      }
    }
  }
  return limit;
}

bool only_checks(const Op& op) { return op.is<ChoiceOp>() || op.is<CheckedIndicesOp>(); }

/// Throws for the first op that has no source, whose name fusion and loops would otherwise hide.
void check_ops(const Tape& tape) {
  for (NodeId node = 0; node < tape.size(); ++node) {
    const Op& op = tape.op(node);
    if (const auto* loop = dynamic_cast<const ScanOp*>(&op)) check_ops(loop->routine.body.tape);
    in_op(tape.node(node).function, [&] {
      check(!op.is_opaque() || only_checks(op),
            "it runs only inside the library; leave it out of the function");
      if (op.kind != Op::Kind::kElementwise) return;
      for (const Instruction& term : op.as<ElementwiseOp>().formula()) {
        if (term.opcode == Opcode::kValue) source::value_of(*term.functor, term.constant, 0.F, 0.F);
      }
    });
  }
}

/// A name as it may stand in a comment of C.
std::string plain(std::string name) {
  const auto is_risky = [](char c) {
    return c < ' ' || c > '~' || std::string_view("*?\\@$").find(c) != std::string_view::npos;
  };
  std::ranges::replace_if(name, is_risky, '_');
  return name;
}

}  // namespace

TracedFunction::TracedFunction(const FrozenGraph& graph, WeightFormat format)
    : graph_(graph), region_(split()), body_(graph.tape, region_, Body::For::kPopulation) {
  check_ops(body_.tape);
  const size_t given = graph.inputs.size() + graph.draws.size();
  for (const NodeId node : Span(region_.arguments.data(), given))
    trace.inputs.emplace_back(graph.memory_of(node), graph.tape.op(node).size());
  for (size_t i = given; i < region_.arguments.size(); ++i)
    store_constant(region_.arguments[i], format);
  values_.trace(tracer_, [&] { run(false); });
  // An output that is an input or a constant needs memory of its own.
  for (const NodeId result : body_.results) {
    const size_t size = body_.tape.op(result).size();
    const float* value = values_.value(result);
    if (body_.tape.viewed(result) < body_.first_computed) {
      float* copy = values_.give_memory(result);
      tracer_.function = "output";
      tracer_.copy(copy, value, size * sizeof(float));
      value = copy;
    }
    trace.outputs.emplace_back(value, size);
  }
  trace.finish();
  turn_flat_matrices();
}

Region TracedFunction::split() {
  const Tape& tape = graph_.tape;
  Region region{graph_.inputs, {}, graph_.outputs};
  region.arguments.insert(region.arguments.end(), graph_.draws.begin(), graph_.draws.end());
  varies_.resize(tape.size());
  is_learned_.resize(tape.size());
  for (const NodeId given : region.arguments) varies_[given] = true;
  constants_.bind(tape.size(), [&](NodeId node) { return tape.node(node).source; });
  std::vector<bool> is_read(tape.size());
  for (const NodeId output : graph_.outputs) is_read[output] = true;
  for (NodeId node = 0; node < tape.size(); ++node) {
    const Op& op = tape.op(node);
    is_learned_[node] = graph_.parameters.contains(node);
    for (const NodeId argument : tape.arguments(node)) {
      varies_[node] = varies_[node] || varies_[argument] || op.has_state;
      is_learned_[node] = is_learned_[node] || is_learned_[argument];
    }
    if (op.type == DType::kScalar || (varies_[node] && op.arity() > 0))
      region.nodes.push_back(node);
    for (const NodeId argument : tape.arguments(node))
      is_read[argument] = is_read[argument] || varies_[node];
    if (varies_[node] || op.arity() == 0) continue;
    // In order, so that computing one on demand never recurses.
    op.kind == Op::Kind::kView ? constants_.rebind(node, constants_.value(tape.arguments(node)[0]))
                               : static_cast<void>(constants_.value(node));
  }
  for (NodeId node = 0; node < tape.size(); ++node) {
    if (is_read[node] && !varies_[node] && tape.op(node).type != DType::kScalar)
      region.arguments.push_back(node);
  }
  return region;
}

void TracedFunction::store_constant(NodeId node, WeightFormat format) {
  const Op& op = graph_.tape.op(node);
  if (op.type == DType::kIndex) {
    const Span indices(reinterpret_cast<const uint32_t*>(constants_.value(node)), op.size());
    weights_.emplace_back(indices, join("indices ", op.dim()));
    return;
  }
  const Dim dim = op.dim().truncate();
  const auto parameter = graph_.parameters.find(node);
  const bool is_parameter = parameter != graph_.parameters.end();
  // The row of a table is an entry, and that of a filter is a feature.
  const bool is_by_last_axis = dim.nd > 2 || (is_parameter && parameter->second->table != nullptr);
  const size_t count = is_by_last_axis ? dim[dim.nd - 1] : dim.rows();
  const StoredWeights::Rows rows{is_by_last_axis ? dim.batch_size() / count : 1, count};
  const bool is_matrix = op.shape->holds_floats() && is_learned_[node] && dim.num_nonone_dims() > 1;
  const std::string name =
      is_parameter ? plain(parameter->second->name) : graph_.tape.node(node).function;
  const Span<float> exact =
      op.type != DType::kShape ? Span(constants_.value(node), op.size()) : Span<float>();
  weights_.emplace_back(exact, is_matrix ? format : WeightFormat::kFloat32, rows,
                        join(name, ' ', op.dim()));
}

void TracedFunction::run(bool exactly) {
  const size_t given = graph_.inputs.size() + graph_.draws.size();
  values_.reset();
  values_.bind(body_.first_computed, [&](NodeId leaf) -> const void* {
    if (leaf >= body_.argument_count) return body_.tape.node(leaf).source;
    if (body_.tape.op(leaf).type == DType::kShape) return nullptr;
    return leaf < given || exactly ? constants_.value(region_.arguments[leaf])
                                   : weights_[leaf - given].values.data();
  });
  values_.run(body_.plan, body_.tape.size(), Evaluator::Nodes::kAll);
}

void TracedFunction::turn_flat_matrices() {
  constexpr size_t kFewRows = 16;
  const std::vector<size_t> rows = trace.find_weight_matrices();
  std::map<const float*, const float*> turned;
  for (Trace::Step& step : trace.steps) {
    auto* product = std::get_if<Product>(&step.primitive);
    if (product == nullptr) continue;
    const size_t array = trace.locate(product->a.v).array;
    if (rows[array] == 0 || trace.arrays[array].role != Trace::Array::Role::kConstant) continue;
    const StoredWeights& weights = weights_of(array);
    if (!weights.has_rows(product->m) || weights.values.size() != product->m * product->k) continue;
    if (product->m > 1 && product->m < kFewRows && product->k >= kFewRows) {
      const float*& copy = turned[product->a.v];
      if (copy == nullptr) copy = weights_.emplace_back(weights.transposed()).values.data();
      product->a = {copy, product->k, true};
    }
    read_by_rows_.insert(product->a.v);
  }
  trace.finish();
}

const StoredWeights& TracedFunction::weights_of(size_t array) const {
  return *std::ranges::find_if(weights_, [&](const StoredWeights& weights) {
    return weights.offset_of(trace.arrays[array].begin) < weights.values.size();
  });
}

TracedFunction::Error TracedFunction::measure(const std::vector<std::vector<float>>& samples) {
  constexpr size_t kDefaultCalls = 32;
  const Tape& tape = graph_.tape;
  check(samples.empty() || samples.size() == graph_.inputs.size(), "there are samples for ",
        samples.size(), " inputs, but the function has ", graph_.inputs.size(),
        "; give some for each");
  const size_t calls =
      samples.empty() ? kDefaultCalls : samples[0].size() / tape.op(graph_.inputs[0]).size();
  Error error;
  for (size_t call = 0; call < std::max<size_t>(calls, 1); ++call) {
    for (size_t i = 0; i < graph_.inputs.size(); ++i) {
      const Op& op = tape.op(graph_.inputs[i]);
      float* values = graph_.memory_of(graph_.inputs[i]);
      const bool is_index = op.type == DType::kIndex;
      const uint32_t limit = is_index ? tightest_limit(tape, graph_.inputs[i]) : 0;
      if (samples.empty()) {
        const auto noise = is_index ? Distribution::uniform(0, std::min<float>(limit, 1 << 24))
                                    : Distribution::normal(0, 1);
        host_device().fill_noise(values, op.size(), noise, {call, i}, 0, 1);
      } else {
        check(calls > 0 && samples[i].size() == calls * op.size(), "the samples of input ", i,
              " have ", samples[i].size(), " numbers; give ", op.size(), " for each call");
        std::copy_n(&samples[i][call * op.size()], op.size(), values);
      }
      for (float* value = values; is_index && value < values + op.size(); ++value) {
        check(*value >= 0 && *value < static_cast<float>(op.index_limit), "the sample ", *value,
              " of input ", i, " is out of range; give its indices");
        *value = std::bit_cast<float>(static_cast<uint32_t>(*value));
      }
    }
    for (const NodeId draw : graph_.draws) {
      DrawOp::Source& source = graph_.source_of(draw);
      if (!source.keeps_key) source.draw.key = {call, draw + graph_.inputs.size()};
    }
    std::vector<float> outputs[2];
    for (const bool exactly : {true, false}) {
      run(exactly);
      for (const NodeId result : body_.results) {
        if (!body_.tape.op(result).shape->holds_floats()) continue;
        const float* value = values_.value(result);
        std::vector<float>& own = outputs[exactly ? 0 : 1];
        own.insert(own.end(), value, value + values_.size_of(result));
      }
    }
    for (size_t i = 0; i < outputs[0].size(); ++i) {
      if (!std::isfinite(outputs[0][i])) continue;
      const float change = std::abs(outputs[1][i] - outputs[0][i]);
      error.largest = std::max(error.largest, std::isnan(change) ? INFINITY : change);
      error.largest_output = std::max(error.largest_output, std::abs(outputs[0][i]));
    }
  }
  return error;
}

}  // namespace dynet::detail
