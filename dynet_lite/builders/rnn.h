#pragma once

#include <vector>

#include "dynet_lite/expr.h"
#include "dynet_lite/params/collection.h"

namespace dynet {

/// The number of a step in the current sequence; -1 is the state before the first.
using RNNPointer = int;

/// Where a builder stands, and the calls that move it on.
enum RNNState { CREATED, GRAPH_READY, READING_INPUT };
enum RNNOp { new_graph, start_new_sequence, add_input };

/// Holds a builder's caller to the order new_graph, start_new_sequence, add_input.
class RNNStateMachine {
 public:
  /// Throws if `op` comes too early.
  void transition(RNNOp op);

 private:
  RNNState state_ = CREATED;
};

/// Adds the steps of a recurrent network to a graph. The steps form a tree: each follows an earlier
/// one, by default the current one. Subclass it for a cell of your own.
struct RNNBuilder {
  virtual ~RNNBuilder() = default;

  /// Call once for each graph. Unless `update`, the weights get no gradient from it.
  void new_graph(ComputationGraph& cg, bool update = true);
  /// Forgets all steps. `h_0` is the initial state as final_s() lays it out; zeros if empty.
  void start_new_sequence(const std::vector<Expression>& h_0 = {});
  /// Adds a step, which becomes the current one, and returns its output.
  Expression add_input(const Expression& x) { return add_input(state(), x); }
  Expression add_input(const RNNPointer& prev, const Expression& x);
  /// Adds a step with the given output of each layer, and the cells of `prev`.
  Expression set_h(const RNNPointer& prev, const std::vector<Expression>& h_new = {});
  /// Adds a step with the given state. If that is the cells alone, the outputs are those of `prev`.
  Expression set_s(const RNNPointer& prev, const std::vector<Expression>& s_new = {});

  /// The current step.
  RNNPointer state() const { return cur; }
  /// The step that `p` follows.
  RNNPointer get_head(const RNNPointer& p) const;
  /// Makes the step before the current one current. The graph keeps its nodes.
  void rewind_one_step() { cur = get_head(cur); }

  /// The share of values to drop in training. Disable it before testing.
  virtual void set_dropout(float d);
  virtual void disable_dropout() { dropout_rate = 0; }

  /// The top layer's output at the current step.
  virtual Expression back() const = 0;
  /// Each layer's output at the step that was added last, or at step `i`.
  virtual std::vector<Expression> final_h() const = 0;
  virtual std::vector<Expression> get_h(RNNPointer i) const = 0;
  /// The same, after each layer's cell if there are cells.
  virtual std::vector<Expression> final_s() const = 0;
  virtual std::vector<Expression> get_s(RNNPointer i) const = 0;
  /// How many expressions make a state.
  virtual unsigned num_h0_components() const = 0;
  /// Takes the parameters of a builder of the same kind and size; the two then share them.
  virtual void copy(const RNNBuilder& params) = 0;
  /// The subcollection that holds its parameters.
  virtual ParameterCollection& get_parameter_collection() = 0;

 protected:
  /// Load the weights into the graph, and take the initial state.
  virtual void new_graph_impl(ComputationGraph& cg, bool update) = 0;
  virtual void start_new_sequence_impl(const std::vector<Expression>& h_0) = 0;
  /// When these three are called, `cur` is already the number of the new step.
  virtual Expression add_input_impl(int prev, const Expression& x) = 0;
  virtual Expression set_h_impl(int prev, const std::vector<Expression>& h_new) = 0;
  virtual Expression set_s_impl(int prev, const std::vector<Expression>& s_new) = 0;

  /// The current step.
  RNNPointer cur = -1;
  float dropout_rate = 0;

 private:
  template <class Build>
  Expression add_step(RNNPointer prev, const Build& build);

  RNNStateMachine order_;
  std::vector<RNNPointer> heads_;
  /// Those of the last sequence, to go back to if a new one is refused.
  std::vector<RNNPointer> last_heads_;
};

}  // namespace dynet
