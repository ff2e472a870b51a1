#include "dynet_lite/function/function.h"

#include <cstring>

#include "dynet_lite/devices/util/float_mode.h"
#include "dynet_lite/function/compiled_graph.h"
#include "dynet_lite/graph/building.h"
#include "dynet_lite/train/trainer.h"

namespace dynet {

using namespace detail;

namespace {

/// The nodes of expressions, which must all be live and in the graph of `first`.
std::vector<NodeId> nodes_of(const std::vector<Expression>& expressions, const Expression& first) {
  std::vector<NodeId> nodes;
  for (const Expression& x : expressions) {
    check(&graph_of(x) == &graph_of(first),
          "the inputs and outputs belong to different graphs; build them all in one");
    nodes.push_back(x.i);
  }
  return nodes;
}

std::unique_ptr<CompiledGraph> compile(const std::vector<Expression>& inputs,
                                       const std::vector<Expression>& outputs, bool trains) {
  return in_op("Function", [&] {
    check(!outputs.empty(), "there are no outputs; give at least one");
    const Signature signature{nodes_of(inputs, outputs[0]), nodes_of(outputs, outputs[0])};
    Workspace& workspace = *outputs[0].workspace;
    // A bound vector may have been filled since its node was added.
    workspace.tape.update_shapes(workspace.interpreter().evaluator().evaluated(),
                                 workspace.tape.size());
    if (trains) workspace.interpreter().check_scalar(outputs[0].i, "loss");
    return std::make_unique<CompiledGraph>(workspace.tape, signature, trains);
  });
}

using Ports = std::vector<CompiledGraph::Port>;

template <class... Parts>
[[noreturn, gnu::cold]] void reject_array(const char* role, size_t position,
                                          const Parts&... cause) {
  fail("Function::run: ", role, ' ', position, cause...);
}

template <class Array>
void check_arrays(Span<Array> arrays, const Ports& ports, const char* role) {
  if (arrays.size() != ports.size()) {
    fail("Function::run: there are ", arrays.size(), ' ', role, "s but the function has ",
         ports.size(), "; pass one array for each");
  }
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Array& array = arrays[i];
    const Shape& shape = ports[i].shape;
    if (array.size != shape.size && array.size != Array::kUnknownSize) {
      reject_array(role, i, " has ", array.size, " elements but ", shape.dim, " needs ", shape.size,
                   "; resize it");
    }
    if (array.data == nullptr) reject_array(role, i, " is null; pass memory for ", shape.dim);
    if (array.holds_indices == shape.holds_floats()) {
      reject_array(role, i,
                   shape.holds_floats() ? " holds floats; pass an array of float"
                                        : " holds indices; pass an array of unsigned");
    }
  }
}

/// A single value is common, and is not worth a call.
void copy_values(void* to, const void* from, size_t bytes) {
  bytes == sizeof(float) ? std::memcpy(to, from, sizeof(float)) : std::memmove(to, from, bytes);
}

void write_inputs(Span<Function::Input> arrays, const Ports& ports) {
  for (size_t i = 0; i < arrays.size(); ++i) {
    const auto& [shape, value] = ports[i];
    if (shape.type == DType::kIndex) {
      const Span indices(static_cast<const unsigned*>(arrays[i].data), shape.size);
      const uint32_t limit = shape.index_limit;
      in_op("Function::run", [&] { check_in_range(indices, limit); });
    }
    copy_values(const_cast<void*>(value), arrays[i].data, shape.size * sizeof(float));
  }
}

void read_outputs(Span<Function::Output> arrays, const Ports& ports) {
  for (size_t i = 0; i < arrays.size(); ++i) {
    const auto& [shape, value] = ports[i];
    const size_t bytes = shape.size * sizeof(float);
    if (shape.device->type == DeviceType::CPU) {
      copy_values(arrays[i].data, value, bytes);
    } else {
      shape.device->copy(arrays[i].data, value, bytes);
    }
  }
}

}  // namespace

Function::Function(const std::vector<Expression>& inputs, const std::vector<Expression>& outputs)
    : graph_(compile(inputs, outputs, false)) {}

Function::Function(const std::vector<Expression>& inputs, const std::vector<Expression>& outputs,
                   Trainer& trainer)
    : graph_(compile(inputs, outputs, true)),
      trainer_(&trainer),
      living_trainer_(trainer.weak_pointer()) {
  trainer.allocate_state();
}

Function::Function(const Function& other)
    : trainer_(other.trainer_), living_trainer_(other.living_trainer_) {
  if (!other.graph_) return;
  const Subgraph& source = other.graph_->subgraph;
  graph_ = std::make_unique<CompiledGraph>(source.tape, source.signature, trainer_ != nullptr);
}

Function::Function(Function&& other) noexcept = default;

Function& Function::operator=(Function other) noexcept {
  graph_ = std::move(other.graph_);
  trainer_ = other.trainer_;
  living_trainer_ = std::move(other.living_trainer_);
  return *this;
}

Function::~Function() = default;

const Subgraph& Function::subgraph() const {
  check<std::logic_error>(graph_ != nullptr,
                          "the function has been moved from; assign one to it first");
  return graph_->subgraph;
}

void Function::run(Span<Input> inputs, Span<Output> outputs) {
  require<std::logic_error>(graph_ != nullptr,
                            "Function::run: it has been moved from; assign a function to it first");
  require<std::logic_error>(trainer_ == nullptr || !living_trainer_.expired(),
                            "Function::run: its trainer is gone; keep that for as long as you run");
  check_arrays(inputs, graph_->inputs, "input");
  check_arrays(outputs, graph_->outputs, "output");

  const FloatModeScope mode;
  const ScratchScope scratch(graph_->kernel_scratch);
  write_inputs(inputs, graph_->inputs);
  graph_->forward();
  if (trainer_ != nullptr) graph_->backward();
  // Before the update, since an output may be a parameter.
  read_outputs(outputs, graph_->outputs);
  if (trainer_ != nullptr) trainer_->update();
}

}  // namespace dynet
