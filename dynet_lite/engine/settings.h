#pragma once

#include "dynet_lite/params/perturbation.h"

namespace dynet::detail {

/// How one graph is computed.
struct Settings {
  /// Checking needs each node's value by itself.
  bool batches() const { return scheduled && !checked; }

  /// Whether nodes are batched and fused.
  bool scheduled = true;
  /// Whether each node is computed as it is added.
  bool immediate = false;
  /// Whether to throw at the first value or gradient that is NaN, or infinite without a mask.
  bool checked = false;
  /// Whether dropout drops, and batch norm uses the statistics of the minibatch.
  bool training = true;
  /// Whether each batch is timed.
  bool profiled = false;
  /// Whether the graph is a Function's. Then its scalars never change, and no other thread adds to
  /// the gradients of its parameters.
  bool compiled = false;
  /// Null unless the graph has a population.
  const Perturbation* perturbation = nullptr;
  Members members = {};
};

}  // namespace dynet::detail
