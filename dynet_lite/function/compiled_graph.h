#pragma once

#include <vector>

#include "dynet_lite/devices/scratch.h"
#include "dynet_lite/engine/backprop.h"
#include "dynet_lite/function/subgraph.h"

namespace dynet::detail {

/// A subgraph with its plan and all the memory that it needs. On the CPU its passes are
/// executables; if it uses a GPU, the plan is interpreted.
class CompiledGraph {
 public:
  /// An input or an output, and where its value lies. An input's is always in host memory.
  struct Port {
    Shape shape;
    const void* value;
  };

  /// If it `trains`, the first output is a loss.
  CompiledGraph(const Tape& source, const Signature& signature, bool trains);

  void forward();
  /// Adds the gradient of the loss to the parameters.
  void backward();

  Subgraph subgraph;
  /// The outputs' values are good after `forward`.
  std::vector<Port> inputs, outputs;
  /// For its kernels to work in, on whichever thread they run.
  KernelScratch kernel_scratch;

 private:
  NodeId root() const { return subgraph.tape.size() - 1; }
  void mark_reads() const;
  void load_leaves();
  void run_plan();
  void record();

  const bool trains_;
  const bool is_on_host_;
  const Settings settings_{.compiled = true};
  Evaluator values_{subgraph.tape, settings_};
  Backprop gradients_{values_};
  /// For the variable nodes.
  Plan plan_;
  Lifetimes lifetimes_;
  /// The leaves that a call must load, and memory for their values.
  std::vector<NodeId> loaded_leaves_;
  PerDevice<Arena> leaf_memory_;
  Executable forward_;
  Backprop::Recording backward_;
  bool is_recorded_ = false;
  /// When, on the weight clock, a call last marked the parameters as read.
  uint64_t marked_at_ = UINT64_MAX;
};

}  // namespace dynet::detail
