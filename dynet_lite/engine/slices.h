#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <numeric>
#include <vector>

#include "dynet_lite/devices/loop.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/engine/evaluator.h"

namespace dynet::detail {

/// The values of a slice should stay in L2, unless the weights that each slice reads are larger.
inline constexpr size_t kSliceFloats = size_t{192} << 10;
inline constexpr size_t kMaxSliceFloats = size_t{8} << 20;
/// So that a thread that falls behind can be helped.
inline constexpr size_t kSlicesPerThread = 4;
/// A GPU is paid by the launch, so its slices are as large as this while its memory lasts.
inline constexpr size_t kGpuSliceFloats = size_t{1} << 30;

inline bool uses_gpu(const Plan& plan) {
  return std::ranges::any_of(plan.steps, [](const Plan::Step& step) {
    return step.op->shape->device->type != DeviceType::CPU;
  });
}

/// An even number of members, which fills the lanes of any op that has some.
inline size_t slice_size(const Tape& tape, NodeId end, size_t members, size_t threads,
                         bool on_gpu) {
  size_t member_floats = 1;
  size_t weight_floats = 0;
  size_t unit = 2;
  for (NodeId node = 0; node < end; ++node) {
    const Op& op = tape.op(node);
    if (op.kind == Op::Kind::kOnDemand && tape.node(node).uses == 0) continue;
    if (op.shape->varies) member_floats += op.size();
    if (op.runs_in_lanes) unit = kMemberLanes;
    if (op.is_parameter()) weight_floats += op.size();
  }
  const size_t floats =
      on_gpu ? kGpuSliceFloats : std::clamp(weight_floats, kSliceFloats, kMaxSliceFloats);
  const size_t fitting = floats / member_floats;
  const size_t shared_out = threads > 1 ? members / (threads * kSlicesPerThread) : members + 1;
  return std::max(unit, std::min(fitting, shared_out) / unit * unit);
}

/// Writes a node's sum over its minibatch for each of the evaluator's members, from place `first`.
inline void store_fitness(Evaluator& values, NodeId node, FitnessArray to, size_t first) {
  const Shape& shape = *values.tape.op(node).shape;
  if (to.on_device != nullptr) {
    for (size_t example = 0; example < shape.size; ++example) {
      shape.device->move({values.value(node) + example,
                          shape.varies ? shape.size : 0,
                          {to.on_device + first, example > 0},
                          1,
                          1,
                          values.members().count});
    }
    return;
  }
  const HostView<float> scalars(*shape.device, values.value(node), values.size_of(node));
  for (size_t member = 0; member < values.members().count; ++member) {
    const float* own = scalars.data() + (shape.varies ? member * shape.size : 0);
    to.on_host[first + member] = std::accumulate(own, own + shape.size, 0.0);
  }
}

/// Runs the members of a population through a plan a slice at a time, so that their values stay in
/// cache, on all threads. A GPU takes as few slices as its memory allows. Neither changes a bit.
class Slices {
 public:
  /// Computes `scalar` for each member. `common` has the values that do not vary.
  void run(const Evaluator& common, const Plan& plan, NodeId scalar, FitnessArray fitness) {
    const bool on_gpu = uses_gpu(plan);
    const size_t threads = on_gpu ? 1 : free_thread_count();
    size_t slice = slice_size(common.tape, scalar + 1, common.members().count, threads, on_gpu);
    for (;; slice = std::max<size_t>(2, slice / 4 * 2)) {
      try {
        return run_in(slice, threads, common, plan, scalar, fitness);
      } catch (const out_of_memory&) {
        by_thread_.clear();
        if (slice == 2) throw;
      }
    }
  }

  template <class Visit>
  void for_each_arena(const Visit& visit) {
    for (const auto& values : by_thread_) values->for_each_arena(visit);
  }

 private:
  void run_in(size_t slice, size_t threads, const Evaluator& common, const Plan& plan,
              NodeId scalar, FitnessArray fitness) {
    const Members all = common.members();
    while (by_thread_.size() < threads)
      by_thread_.push_back(std::make_unique<Evaluator>(common.tape, common.settings));
    std::atomic<size_t> next{0};
    parallel_for(std::min(threads, (all.count + slice - 1) / slice), [&](size_t thread) {
      Evaluator& values = *by_thread_[thread];
      for (size_t first = next.fetch_add(slice); first < all.count; first = next.fetch_add(slice)) {
        values.set_members({all.first + first, std::min(slice, all.count - first)});
        values.run_slice(plan, common);
        store_fitness(values, scalar, fitness, first);
      }
    });
  }

  std::vector<std::unique_ptr<Evaluator>> by_thread_;
};

}  // namespace dynet::detail
