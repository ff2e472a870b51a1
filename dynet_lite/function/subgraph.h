#pragma once

#include <utility>
#include <vector>

#include "dynet_lite/engine/tape.h"

namespace dynet::detail {

/// A parameter, and whether it is read to be trained.
using WeightRead = std::pair<ParameterStorageBase*, bool>;

/// What a function shows of itself: the nodes of its arguments and results, and what it reads.
struct Signature {
  std::vector<NodeId> inputs, outputs;
  /// Those of dropped nodes count too, so that a trainer treats them as after the graph's forward.
  std::vector<WeightRead> reads = {};
};

/// A copy of the nodes that some outputs need, which depends on their graph for nothing. The leaves
/// and the constants come first. Last comes a view of each output, which keeps that from being
/// fused or freed; the very last is of the first output, as a loss must be.
class Subgraph {
 public:
  /// Throws unless each input is a distinct input node, and each output has one value.
  Subgraph(const Tape& source, const Signature& wanted);

  Tape tape;
  /// The source of an input is memory of the tape, in host memory, for a call to fill.
  Signature signature;
  /// The nodes before this are leaves, or have the same value at every call.
  NodeId first_variable = 0;
  /// The leaves that must be loaded for each call, in order, inputs included.
  std::vector<NodeId> variable_leaves;
};

}  // namespace dynet::detail
