#pragma once

#include <atomic>

#include "dynet_lite/engine/interpreter.h"
#include "dynet_lite/engine/memory_policy.h"

namespace dynet::detail {

/// The state of one graph after another. It keeps its memory between them, for as long as they need
/// it, so that a step in steady state allocates nothing.
class Workspace {
 public:
  /// Removes every node, and takes a new id.
  void start_graph();
  /// Removes every node, and gives up its id.
  void end_graph();
  /// 0 between graphs.
  unsigned graph_id() const { return graph_id_.load(std::memory_order_relaxed); }
  /// Between graphs, frees all that is kept and forgets how much graphs have needed.
  void release_all();

  Interpreter& interpreter() { return interpreter_; }

  Tape tape;
  Settings settings;
  /// The numbers of the steps of the loops that are being built, from the outermost.
  std::vector<NodeId> loop_counters;

 private:
  void release_memory() noexcept;

  Interpreter interpreter_{tape, settings};
  MemoryPolicy memory_policy_;
  std::atomic<unsigned> graph_id_{0};
};

}  // namespace dynet::detail
