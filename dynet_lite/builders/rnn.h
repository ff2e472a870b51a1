#pragma once

#include <vector>

#include "dynet_lite/graph/graph.h"
#include "dynet_lite/params/collection.h"

namespace dynet {

/// The number of a step in the current sequence; -1 is the state before the first.
using RNNPointer = int;

/// The states of an RNNStateMachine, and the calls that move it from one to the next.
enum RNNState { CREATED, GRAPH_READY, READING_INPUT };
enum RNNOp { new_graph, start_new_sequence, add_input };

/// Holds a builder's caller to the order new_graph, start_new_sequence, add_input.
class RNNStateMachine {
 public:
  /// Records the call `op`, and throws if it comes too early.
  void transition(RNNOp op);

 private:
  RNNState state_ = CREATED;
};

/// Adds the steps of a recurrent network to a graph. The steps form a tree: each follows an earlier
/// one, by default the current one. Subclass it for a cell of your own.
struct RNNBuilder {
  virtual ~RNNBuilder() = default;

  /// Loads the weights into `cg`, once for each graph. Unless `update`, they get no gradient there.
  void new_graph(ComputationGraph& cg, bool update = true);
  /// Forgets all steps. `h_0` is the initial state as final_s() lays it out, or empty for zeros.
  void start_new_sequence(const std::vector<Expression>& h_0 = {});
  /// Adds a step on x {input_dim} after the current one, and returns its output {hidden_dim}.
  Expression add_input(const Expression& x) { return add_input(state(), x); }
  /// Adds a step on x {input_dim} after step `prev`, and returns its output {hidden_dim}.
  Expression add_input(const RNNPointer& prev, const Expression& x);
  /// Adds a step with the cell states of `prev` and these hidden states, a {hidden_dim} a layer.
  Expression set_h(const RNNPointer& prev, const std::vector<Expression>& h_new = {});
  /// Adds a step with this state, as final_s() lays it out, or with these cell states and the
  /// hidden states of `prev`. Returns the top layer's hidden state {hidden_dim}.
  Expression set_s(const RNNPointer& prev, const std::vector<Expression>& s_new = {});

  /// The number of the current step, which is the one added last unless you have rewound.
  RNNPointer state() const { return cur; }
  /// The number of the step that step `p` follows.
  RNNPointer get_head(const RNNPointer& p) const;
  /// Makes the step before the current one current. The graph keeps its nodes.
  void rewind_one_step() { cur = get_head(cur); }

  /// Sets the dropout rate, from 0 to 1, of the steps that are added from now on.
  virtual void set_dropout(float d);
  /// Sets every dropout rate to 0. Call it before testing.
  virtual void disable_dropout() { dropout_rate = 0; }

  /// The top layer's hidden state {hidden_dim} at the current step.
  virtual Expression back() const = 0;
  /// Each layer's hidden state {hidden_dim} at the step that was added last.
  virtual std::vector<Expression> final_h() const = 0;
  /// Each layer's hidden state {hidden_dim} at step `i`.
  virtual std::vector<Expression> get_h(RNNPointer i) const = 0;
  /// The last step's state: each layer's cell state, if any, then each hidden state {hidden_dim}.
  virtual std::vector<Expression> final_s() const = 0;
  /// Step `i`'s state: each layer's cell state, if any, then each hidden state {hidden_dim}.
  virtual std::vector<Expression> get_s(RNNPointer i) const = 0;
  /// How many expressions make a state: one for each layer, or two in an LSTM.
  virtual unsigned num_h0_components() const = 0;
  /// Takes the parameters of a builder of the same kind and size; the two then share them.
  virtual void copy(const RNNBuilder& params) = 0;
  /// The subcollection that holds the builder's parameters.
  virtual ParameterCollection& get_parameter_collection() = 0;

 protected:
  // The public function of each name calls these, once it has checked the order of calls. In the
  // last three, `cur` is already the number of the new step.
  virtual void new_graph_impl(ComputationGraph& cg, bool update) = 0;
  virtual void start_new_sequence_impl(const std::vector<Expression>& h_0) = 0;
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
  /// The heads of the last sequence, to go back to if a new one is refused.
  std::vector<RNNPointer> last_heads_;
};

}  // namespace dynet
