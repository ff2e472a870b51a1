#include "dynet_lite/engine/population.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/float_mode.h"
#include "dynet_lite/engine/building.h"
#include "dynet_lite/nodes/perturbed.h"
#include "dynet_lite/params/parameter.h"

namespace dynet::detail {
namespace {

/// The values of a slice should stay in L2, unless the weights that each slice reads are larger.
constexpr size_t kSliceFloats = size_t{192} << 10;
constexpr size_t kMaxSliceFloats = size_t{8} << 20;
/// So that a thread that falls behind can be helped.
constexpr size_t kSlicesPerThread = 4;
/// A GPU is paid by the launch, so its slices are as large as this while its memory lasts.
constexpr size_t kGpuSliceFloats = size_t{1} << 30;

Workspace& with_population(const char* name, Workspace& workspace) {
  require(workspace.perturbation != nullptr, name,
          ": the graph has no population; use the graph that the ESTrainer gives");
  return workspace;
}

bool uses_gpu(const Plan& plan) {
  return std::ranges::any_of(plan.steps, [](const Plan::Step& step) {
    return step.op->shape->device->type != DeviceType::CPU;
  });
}

/// An even number of members.
size_t slice_size(const Tape& tape, NodeId end, size_t members, size_t threads, bool on_gpu) {
  size_t member_floats = 1;
  size_t weight_floats = 0;
  for (NodeId node = 0; node < end; ++node) {
    const Op& op = tape.op(node);
    if (op.kind == Op::Kind::kOnDemand && tape.node(node).uses == 0) continue;
    if (op.shape->varies) member_floats += op.size();
    if (op.is_parameter()) weight_floats += op.size();
  }
  const size_t floats =
      on_gpu ? kGpuSliceFloats : std::clamp(weight_floats, kSliceFloats, kMaxSliceFloats);
  const size_t fitting = floats / member_floats;
  const size_t shared_out = threads > 1 ? members / (threads * kSlicesPerThread) : members + 1;
  return std::max<size_t>(2, std::min(fitting, shared_out) / 2 * 2);
}

void sum_minibatches(Evaluator& values, NodeId node, size_t members, double* fitness) {
  const Shape& shape = *values.tape.op(node).shape;
  const HostView<float> scalars(*shape.device, values.value(node),
                                shape.size * values.members_of(shape));
  for (size_t member = 0; member < members; ++member) {
    const float* first = scalars.data() + (shape.varies ? member * shape.size : 0);
    fitness[member] = std::accumulate(first, first + shape.size, 0.0);
  }
}

/// Computes the varying nodes of a plan whose common ones have their values.
void run_slices(Workspace& workspace, const Plan& plan, NodeId scalar, size_t slice, size_t threads,
                double* fitness) {
  const Members all = workspace.values.members();
  while (workspace.slice_values.size() < threads)
    workspace.slice_values.push_back(std::make_unique<Evaluator>(workspace.tape));
  std::atomic<size_t> next{0};
  parallel_for(std::min(threads, (all.count + slice - 1) / slice), [&](size_t thread) {
    Evaluator& values = *workspace.slice_values[thread];
    for (size_t first = next.fetch_add(slice); first < all.count; first = next.fetch_add(slice)) {
      const size_t count = std::min(slice, all.count - first);
      values.start_population(*workspace.perturbation, {all.first + first, count});
      values.run_slice(plan, workspace.values);
      sum_minibatches(values, scalar, count, fitness + first);
    }
  });
}

void run_members(Workspace& workspace, const Plan& plan, NodeId scalar, double* fitness) {
  const bool on_gpu = uses_gpu(plan);
  const size_t threads = on_gpu ? 1 : free_thread_count();
  size_t slice =
      slice_size(workspace.tape, scalar + 1, workspace.values.members().count, threads, on_gpu);
  for (;; slice = std::max<size_t>(2, slice / 4 * 2)) {
    try {
      return run_slices(workspace, plan, scalar, slice, threads, fitness);
    } catch (const out_of_memory&) {
      workspace.slice_values.clear();
      if (slice == 2) throw;
    }
  }
}

}  // namespace

void set_population(ComputationGraph& graph, const Perturbation& perturbation, Members members) {
  Workspace& workspace = graph.workspace();
  require(workspace.tape.size() == 0,
          "ESTrainer: the graph already has nodes; use a new one, or clear it");
  require(members.count > 0, "ESTrainer: the population is empty");
  workspace.perturbation = &perturbation;
  workspace.values.start_population(perturbation, members);
}

void evaluate_population(const Expression& scalar, double* fitness) {
  Workspace& workspace = with_population("ESTrainer", workspace_of("ESTrainer", scalar));
  Evaluator& common = workspace.values;
  const Members all = common.members();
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
  common.run(plan, end, {Evaluator::Nodes::kCommon});
  // The varying nodes have no values here, so the graph must not count them as computed.
  try {
    run_members(workspace, plan, scalar.i, fitness);
  } catch (...) {
    common.revert(begin);
    throw;
  }
  common.revert(begin);
}

Expression member_input(ComputationGraph& graph, const Dim& dim, const float* values,
                        unsigned members_per_value) {
  const Members members = with_population("member_input", graph.workspace()).values.members();
  require(values != nullptr && members_per_value > 0, "member_input: there are no values");
  return add_leaf<MemberInputOp>("member_input", graph, values, dim, members.first,
                                 members_per_value, &device_or_default(nullptr));
}

Expression member_lookup(const char* name, ComputationGraph& graph, const LookupParameter& table,
                         const unsigned* rows, unsigned members_per_value) {
  const Workspace& workspace = with_population(name, graph.workspace());
  const LookupParameterStorage& storage = table.get_storage();
  require(rows != nullptr, name, ": the pointer to the rows is null");
  require(!workspace.perturbation->part_of(storage), name, ": the table ", storage.name,
          " is being searched; keep data in a collection of its own, or call set_updated(false)");
  const Expression indices =
      add_leaf<MemberInputOp>(name, graph, rows, Dim({1}), workspace.values.members().first,
                              members_per_value, static_cast<uint32_t>(storage.values.size()));
  return add_rows(name, table, indices, false);
}

const float* member_values(const Expression& x) {
  Workspace& workspace = with_population("member_values", workspace_of("member_values", x));
  const float* value = workspace.value(x.i).v;
  const Shape& shape = *workspace.tape.op(x.i).shape;
  if (shape.varies && shape.device->type == DeviceType::CPU) return value;
  Device& host = host_device();
  const size_t members = workspace.values.members().count;
  std::vector<float>& copy = workspace.host_copy(x.i);
  copy.resize(members * shape.size);
  float* all = copy.data();
  copy_between(host, all, *shape.device, value, workspace.values.size_of(x.i));
  if (!shape.varies && members > 1)
    host.move({all, 0, {all + shape.size}, shape.size, shape.size, members - 1});
  return all;
}

}  // namespace dynet::detail
