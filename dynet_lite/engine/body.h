#pragma once

#include <vector>

#include "dynet_lite/engine/plan.h"

namespace dynet::detail {

/// Some nodes of a tape, in order, with the other nodes that they read.
struct Region {
  std::vector<NodeId> arguments, nodes, results;
};

/// The arguments of the product that gives a PerturbedProductOp's result from a member's own
/// weights, or none if the node is no such op. Each is followed by the member's on the tape.
Span<NodeId> unperturbed_arguments(const Tape& tape, NodeId node);

/// A region on a tape of its own, to be run many times on arguments that it is given. Its leaves
/// come first, and last a view of each result, which keeps that from being fused.
class Body {
 public:
  enum class For {
    kPopulation,
    /// It lies on the CPU, nothing varies, and its products read the member's own weights.
    kOneMember,
  };

  /// Throws an OpFailure if it is for one member, but some op needs a population.
  Body(const Tape& source, const Region& region, For use);

  Tape tape;
  /// Argument i of the region is node i.
  NodeId argument_count;
  NodeId first_computed;
  std::vector<NodeId> results;
  /// For the computed nodes, one at a time.
  Plan plan;
};

}  // namespace dynet::detail
