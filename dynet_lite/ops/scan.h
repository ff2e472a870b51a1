#pragma once

#include <vector>

#include "dynet_lite/devices/util/function_ref.h"
#include "dynet_lite/graph/expression.h"

namespace dynet {

/// What one step of a scan hands to the next.
using State = std::vector<Expression>;

/// What the body of a scan knows of its step, besides the state.
class ScanStep {
 public:
  /// The number of the step, from 0, as an index expression.
  const Expression& index() const { return index_; }
  /// This step's part of a sequence of floats or indices, whose last axis has the steps: {n,steps}
  /// gives {n}, and {steps} gives {1}.
  Expression input(const Expression& sequence) const;
  /// Adds one to the scan's outputs: the y of every step along a new last axis, so that {n} gives
  /// {n,steps}.
  void output(const Expression& y);
  /// Makes this the last step of each example and member whose scalar `done` is not 0. Its state
  /// then stays as this step leaves it, and its later outputs are 0.
  void stop_if(const Expression& done);

 protected:
  ScanStep() = default;

  Expression index_;
  std::vector<Expression> outputs_, stops_;
};

/// What a scan gives.
struct ScanResult {
  /// The state after the last step.
  State last;
  /// One for each call of ScanStep::output, in order.
  std::vector<Expression> outputs;
};

/// Applies `body` to the state `steps` times, and returns the last state. The function is called
/// once, to build the loop. It may read parameters and earlier nodes, and returns a state of the
/// same shapes. Each step draws fresh noise. What depends on the state is stale afterwards.
State scan(unsigned steps, const State& initial, FunctionRef<State(const State&)> body);
/// A scan whose body may also read and write sequences, and end its episode early.
ScanResult scan(unsigned steps, const State& initial,
                FunctionRef<State(const State&, ScanStep&)> body);

}  // namespace dynet
