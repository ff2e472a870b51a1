#pragma once

// The one graph to which the module's functions add nodes. Hold the lock to call any of this.

#include <cstdint>
#include <optional>

#include <dynet_lite/expr.h>

namespace dynet::python {

ComputationGraph& graph();
/// Differs for each graph that has been current.
uint64_t graph_version();
/// Starts an empty graph. A borrowed one stays as it is, since its owner has nodes in it.
void renew_graph(bool immediate, bool checked, std::optional<bool> batched);
/// Starts on a new graph without touching the present one, which a lost thread has left half done.
void abandon_graph();

/// Makes a graph of the library's the current one, for the length of a callback.
class BorrowedGraph {
 public:
  explicit BorrowedGraph(ComputationGraph& borrowed);
  BorrowedGraph(const BorrowedGraph&) = delete;
  BorrowedGraph& operator=(const BorrowedGraph&) = delete;
  ~BorrowedGraph();

 private:
  ComputationGraph* outer_;
  uint64_t outer_version_;
};

}  // namespace dynet::python
