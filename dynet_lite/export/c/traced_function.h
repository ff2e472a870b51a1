#pragma once

#include <deque>
#include <set>
#include <vector>

#include "dynet_lite/devices/tracer.h"
#include "dynet_lite/engine/body.h"
#include "dynet_lite/engine/evaluator.h"
#include "dynet_lite/export/c/weights.h"
#include "dynet_lite/export/frozen/frozen_graph.h"

namespace dynet::detail {

/// The primitives of one call of a frozen graph. All that depends on no input and no noise has been
/// computed, and is a constant in the format of the weights.
class TracedFunction {
 public:
  struct Error {
    float largest = 0, largest_output = 0;
  };

  /// Throws an OpFailure if an op has no primitives.
  TracedFunction(const FrozenGraph& graph, WeightFormat format);

  /// What the format does to the outputs, in calls on these samples, or on normal noise if there
  /// are none.
  Error measure(const std::vector<std::vector<float>>& samples);
  /// Those that an array of the trace holds, if it is a constant.
  const StoredWeights& weights_of(size_t array) const;
  /// Whether the rows of the products that read such an array are those of its weights.
  bool is_read_by_rows(size_t array) const {
    return read_by_rows_.contains(trace.arrays[array].begin);
  }

  /// Its inputs are those of the graph, and then its draws.
  Trace trace;

 private:
  /// Computes the constants, and returns the region of the other nodes.
  Region split();
  void store_constant(NodeId node, WeightFormat format);
  /// Computes the body, on the exact constants or on the stored ones.
  void run(bool exactly);
  /// Has products of few rows read their weights by rows, which fills the vectors of a dot product.
  void turn_flat_matrices();

  const FrozenGraph& graph_;
  const Settings settings_{.compiled = true};
  Evaluator constants_{graph_.tape, settings_};
  /// By node: whether it depends on an input or on noise, and whether on a parameter.
  std::vector<bool> varies_, is_learned_;
  const Region region_;
  const Body body_;
  Evaluator values_{body_.tape, settings_};
  /// Those of the region's constant arguments come first, in order.
  std::deque<StoredWeights> weights_;
  std::set<const float*> read_by_rows_;
  Tracer tracer_{trace};
};

}  // namespace dynet::detail
