#include "dynet_lite/population.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "dynet_lite/devices/float_mode.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/engine/building.h"
#include "dynet_lite/nodes/perturbed.h"

namespace dynet::detail {
namespace {

/// The values of a slice should stay in L2, unless the weights that each slice reads are larger.
constexpr size_t kSliceFloats = size_t{192} << 10;
constexpr size_t kMaxSliceFloats = size_t{8} << 20;
/// So that a thread that falls behind can be helped.
constexpr size_t kSlicesPerThread = 4;

Workspace& with_population(const char* name, Workspace& workspace) {
  require(workspace.perturbation != nullptr, name,
          ": the graph has no population; use the graph that the ESTrainer gives");
  return workspace;
}

/// An even number of members.
size_t slice_size(const Tape& tape, NodeId end, size_t members, size_t threads) {
  size_t member_floats = 1;
  size_t weight_floats = 0;
  for (NodeId node = 0; node < end; ++node) {
    const Op& op = tape.op(node);
    if (op.kind == Op::Kind::kOnDemand && tape.node(node).uses == 0) continue;
    if (op.shape->varies) member_floats += op.size();
    if (op.is_parameter()) weight_floats += op.size();
  }
  const size_t fitting = std::clamp(weight_floats, kSliceFloats, kMaxSliceFloats) / member_floats;
  const size_t shared_out = threads > 1 ? members / (threads * kSlicesPerThread) : members;
  return std::max<size_t>(2, std::min(fitting, shared_out) / 2 * 2);
}

void sum_minibatches(Evaluator& values, NodeId node, size_t members, float* fitness) {
  const Shape& shape = *values.tape.op(node).shape;
  const HostView<float> scalars(values.device, values.value(node),
                                shape.size * values.members_of(shape));
  for (size_t member = 0; member < members; ++member) {
    const float* first = scalars.data() + (shape.varies ? member * shape.size : 0);
    fitness[member] = static_cast<float>(std::accumulate(first, first + shape.size, 0.0));
  }
}

}  // namespace

void set_population(ComputationGraph& graph, const Perturbation& perturbation, Members members) {
  Workspace& workspace = graph.workspace();
  require(workspace.tape.size() == 0,
          "ESTrainer: the graph already has nodes; use a new one, or clear it");
  require(members.count > 0, "ESTrainer: the population is empty");
  workspace.perturbation = &perturbation;
  workspace.values.population.start(perturbation, members);
}

void evaluate_population(const Expression& scalar, float* fitness) {
  Workspace& workspace = with_population("ESTrainer", workspace_of("ESTrainer", scalar));
  Evaluator& common = workspace.values;
  const Members all = common.population.members();
  const NodeId end = scalar.i + 1;
  const FloatModeScope mode;
  require(scalar.dim().batch_size() == 1, "ESTrainer: the fitness ", scalar.dim(),
          " is not a scalar; apply sum_elems to it");
  if (!workspace.tape.op(scalar.i).shape->varies || end <= common.evaluated() ||
      workspace.checked) {
    workspace.evaluate(scalar.i);
    return sum_minibatches(common, scalar.i, all.count, fitness);
  }

  const NodeId begin = common.evaluated();
  const Plan& plan = workspace.plan_forward(end);
  common.run(plan, end, Evaluator::Nodes::kCommon);
  const size_t threads = free_thread_count();
  const size_t slice = slice_size(workspace.tape, end, all.count, threads);
  while (workspace.slice_values.size() < threads) {
    workspace.slice_values.push_back(std::make_unique<Evaluator>(workspace.tape, common.device));
  }
  std::atomic<size_t> next{0};
  const auto run_slices = [&](size_t thread) {
    Evaluator& values = *workspace.slice_values[thread];
    for (size_t first = next.fetch_add(slice); first < all.count; first = next.fetch_add(slice)) {
      const size_t count = std::min(slice, all.count - first);
      values.population.start(*workspace.perturbation, {all.first + first, count});
      values.run_slice(plan, common);
      sum_minibatches(values, scalar.i, count, fitness + first);
    }
  };
  // The varying nodes have no values here, so the graph must not count them as computed.
  try {
    parallel_for(std::min(threads, (all.count + slice - 1) / slice), run_slices);
  } catch (...) {
    common.revert(begin);
    throw;
  }
  common.revert(begin);
}

Expression member_input(ComputationGraph& graph, const Dim& dim, const float* values,
                        unsigned members_per_value) {
  const Members members =
      with_population("member_input", graph.workspace()).values.population.members();
  require(values != nullptr && members_per_value > 0, "member_input: there are no values");
  return add_leaf<MemberInputOp>("member_input", graph, values, dim, members.first,
                                 members_per_value);
}

const float* member_values(const Expression& x) {
  Workspace& workspace = with_population("member_values", workspace_of("member_values", x));
  const float* value = workspace.value(x.i).v;
  const Shape& shape = *workspace.tape.op(x.i).shape;
  if (shape.varies) return value;
  Evaluator& values = workspace.values;
  const size_t members = values.population.members().count;
  const ArenaScope scope(values.scratch);
  float* repeated = values.scratch.floats(members * shape.size);
  values.device.move({value, 0, {repeated}, shape.size, shape.size, members});
  return repeated;
}

}  // namespace dynet::detail
