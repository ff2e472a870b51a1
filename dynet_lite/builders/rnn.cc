#include "dynet_lite/builders/rnn.h"

#include <utility>

#include "dynet_lite/builders/support.h"

namespace dynet {

void RNNStateMachine::transition(RNNOp op) {
  if (op == RNNOp::new_graph) {
    state_ = GRAPH_READY;
    return;
  }
  detail::require(state_ != CREATED, "RNNBuilder: there is no graph yet; call new_graph first");
  detail::require(op == RNNOp::start_new_sequence || state_ == READING_INPUT,
                  "RNNBuilder: no sequence has begun in this graph; call start_new_sequence first");
  state_ = READING_INPUT;
}

void RNNBuilder::new_graph(ComputationGraph& cg, bool update) {
  order_.transition(RNNOp::new_graph);
  new_graph_impl(cg, update);
}

void RNNBuilder::start_new_sequence(const std::vector<Expression>& h_0) {
  const RNNStateMachine order = order_;
  order_.transition(RNNOp::start_new_sequence);
  const RNNPointer before = std::exchange(cur, -1);
  last_heads_ = heads_;
  heads_.clear();
  try {
    start_new_sequence_impl(h_0);
  } catch (...) {
    heads_ = last_heads_;
    cur = before;
    order_ = order;
    throw;
  }
}

template <class Build>
Expression RNNBuilder::add_step(RNNPointer prev, const Build& build) {
  order_.transition(RNNOp::add_input);
  const RNNPointer before = cur;
  heads_.push_back(prev);
  cur = static_cast<RNNPointer>(heads_.size()) - 1;
  try {
    return build(prev);
  } catch (...) {
    heads_.pop_back();
    cur = before;
    throw;
  }
}

Expression RNNBuilder::add_input(const RNNPointer& prev, const Expression& x) {
  return add_step(prev, [&](int from) { return add_input_impl(from, x); });
}

Expression RNNBuilder::set_h(const RNNPointer& prev, const std::vector<Expression>& h_new) {
  return add_step(prev, [&](int from) { return set_h_impl(from, h_new); });
}

Expression RNNBuilder::set_s(const RNNPointer& prev, const std::vector<Expression>& s_new) {
  return add_step(prev, [&](int from) { return set_s_impl(from, s_new); });
}

RNNPointer RNNBuilder::get_head(const RNNPointer& p) const {
  detail::require(p >= 0 && static_cast<size_t>(p) < heads_.size(),
                  "RNNBuilder: nothing comes before step ", p, " in a sequence of ", heads_.size());
  return heads_[p];
}

void RNNBuilder::set_dropout(float d) { dropout_rate = detail::checked_dropout_rate(d); }

}  // namespace dynet
