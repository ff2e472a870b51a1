#include "dynet_lite/builders/tree_lstm.h"

#include <stdexcept>
#include <utility>

#include "dynet_lite/builders/support.h"

namespace dynet {

using namespace detail;

namespace {

/// A gate's matrix and bias are params 2g and 2g + 1; its tables are lparams g and kGates + g.
enum Gate { kInput, kForget, kOutput, kCandidate, kGates };

bool was_added(const Expression& node) { return present(node); }
bool was_added(const std::vector<Expression>& node) { return !node.empty(); }

template <class Node>
void check_ids(const std::vector<Node>& nodes, int id, const std::vector<int>& children) {
  require(id >= 0 && static_cast<size_t>(id) <= nodes.size(), "add_input: node ", id,
          " is out of range for a tree of ", nodes.size(),
          "; number the nodes in order, or call set_num_elements");
  for (const int child : children) {
    require(child >= 0 && static_cast<size_t>(child) < nodes.size() && was_added(nodes[child]),
            "add_input: child ", child, " of node ", id, " has not been added; add children first");
  }
}

template <class Node>
const Node& store(std::vector<Node>& nodes, int id, Node node) {
  if (static_cast<size_t>(id) == nodes.size()) return nodes.emplace_back(std::move(node));
  return nodes[id] = std::move(node);
}

size_t checked_count(int num) {
  require(num >= 0, "set_num_elements: a tree cannot have ", num, " nodes");
  return num;
}

template <class Iterator>
Expression read_node(LSTMBuilder& lstm, const Expression& x, const std::vector<Expression>& nodes,
                     Iterator child, Iterator end) {
  Expression encoding = lstm.add_input(-1, x);
  for (; child != end; ++child) encoding = lstm.add_input(nodes[*child]);
  return encoding;
}

}  // namespace

void TreeLSTMBuilder::reject(const char* function) {
  fail<std::runtime_error>("TreeLSTMBuilder: ", function,
                           " is for sequences; use what add_input(id, children, x) returns");
}

NaryTreeLSTMBuilder::NaryTreeLSTMBuilder(unsigned N, unsigned layers, unsigned input_dim,
                                         unsigned hidden_dim, ParameterCollection& model)
    : N(N) {
  this->layers = layers;
  require(layers > 0, "NaryTreeLSTMBuilder: give at least 1 layer");
  checked_size("NaryTreeLSTMBuilder", {hidden_dim, hidden_dim, N, N});
  local_model = model.add_subcollection("nary-tree-lstm-builder");
  for (unsigned layer = 0; layer < layers; ++layer) {
    std::vector<Parameter>& p = params.emplace_back();
    std::vector<LookupParameter>& tables = lparams.emplace_back(kGates + kCandidate);
    for (unsigned g = 0; g < kGates; ++g) {
      // Each child has a forget gate, and each forget gate sees every child.
      const unsigned rows = g == kForget ? N * N : N;
      const Dim square{hidden_dim, hidden_dim};
      p.push_back(local_model.add_parameters({hidden_dim, layer == 0 ? input_dim : hidden_dim}));
      tables[g] = local_model.add_lookup_parameters(rows, square);
      if (g != kCandidate) tables[kGates + g] = local_model.add_lookup_parameters(rows, square);
      p.push_back(add_bias(local_model, hidden_dim));
    }
  }
}

void NaryTreeLSTMBuilder::copy(const RNNBuilder& source) {
  const NaryTreeLSTMBuilder& other = same_kind(*this, source);
  require_same_shapes(params, other.params);
  require_same_shapes(lparams, other.lparams);
  params = other.params;
  lparams = other.lparams;
}

void NaryTreeLSTMBuilder::new_graph_impl(ComputationGraph& cg, bool update) {
  load_weights(cg, update);
  update_ = update;
  lparam_vars.resize(layers);
  for (unsigned layer = 0; layer < layers; ++layer) {
    lparam_vars[layer].resize(lparams[layer].size());
    for (size_t table = 0; table < lparams[layer].size(); ++table) {
      lparam_vars[layer][table].assign(lparams[layer][table].values()->size(), Expression());
    }
  }
}

void NaryTreeLSTMBuilder::start_new_sequence_impl(const std::vector<Expression>& h_0) {
  reset_states(h_0, 2 * layers);
}

void NaryTreeLSTMBuilder::set_num_elements(int num) {
  h.resize(checked_count(num));
  c.resize(h.size());
}

Expression NaryTreeLSTMBuilder::Lookup(unsigned layer, unsigned table, unsigned row) {
  Expression& loaded = lparam_vars[layer][table][row];
  if (present(loaded) && !loaded.is_stale()) return loaded;
  const LookupParameter& weights = lparams[layer][table];
  ComputationGraph& cg = graph_of(param_vars[layer].front(), "add_input");
  return loaded = update_ ? lookup(cg, weights, row) : const_lookup(cg, weights, row);
}

Expression NaryTreeLSTMBuilder::gate(unsigned layer, unsigned which, const Expression& x,
                                     unsigned owner) {
  operands_ = {param_vars[layer][2 * which + 1], param_vars[layer][2 * which], x};
  for (unsigned child = 0; child < child_hidden_.size(); ++child) {
    const unsigned row = which == kForget ? child * N + owner : child;
    operands_.insert(operands_.end(), {Lookup(layer, which, row), child_hidden_[child]});
    if (which == kCandidate) continue;
    operands_.insert(operands_.end(), {Lookup(layer, kGates + which, row), child_cells_[child]});
  }
  return affine_transform(operands_);
}

Expression NaryTreeLSTMBuilder::add_input(int id, std::vector<int> children, const Expression& x) {
  require(!param_vars.empty(), "add_input: there is no graph yet; call new_graph first");
  require(children.size() <= N, "add_input: node ", id, " has ", children.size(),
          " children, and the builder was made for at most ", N);
  check_ids(h, id, children);

  std::vector<Expression> outputs = new_entry();
  std::vector<Expression> cells = new_entry();
  for (unsigned layer = 0; layer < layers; ++layer) {
    child_hidden_.clear();
    child_cells_.clear();
    for (const int child : children) {
      child_hidden_.push_back(h[child][layer]);
      child_cells_.push_back(c[child][layer]);
    }
    if (children.empty() && has_initial_state) {
      child_hidden_.push_back(h0[layer]);
      child_cells_.push_back(c0[layer]);
    }

    const Expression first_child = child_hidden_.empty() ? Expression() : child_hidden_.front();
    const Expression in = step_dropout(layer == 0 ? x : outputs.back(), dropout_rate, first_child);
    for (Expression& state : child_hidden_) state = step_dropout(state, dropout_rate, in);
    const Expression input_gate = logistic(gate(layer, kInput, in));
    Expression cell = cmult(input_gate, tanh(gate(layer, kCandidate, in)));
    for (unsigned child = 0; child < child_cells_.size(); ++child) {
      const Expression forget_gate = logistic(gate(layer, kForget, in, child) + 1.F);
      cell = cell + cmult(forget_gate, child_cells_[child]);
    }
    const Expression output_gate = logistic(gate(layer, kOutput, in));
    outputs.push_back(cmult(output_gate, tanh(cell)));
    cells.push_back(cell);
  }
  store(c, id, std::move(cells));
  return store(h, id, std::move(outputs)).back();
}

Expression SequentialTreeLSTMBuilder::add_input(int id, std::vector<int> children,
                                                const Expression& x) {
  check_ids(h, id, children);
  const auto [forward, reverse] = lstms();
  const Expression in_order = read_node(*forward, x, h, children.begin(), children.end());
  if (reverse == nullptr) return store(h, id, in_order);
  const Expression reversed = read_node(*reverse, x, h, children.rbegin(), children.rend());
  return store(h, id, concatenate({in_order, reversed}));
}

void SequentialTreeLSTMBuilder::set_num_elements(int num) { h.resize(checked_count(num)); }

void SequentialTreeLSTMBuilder::set_dropout(float d) {
  for (LSTMBuilder* lstm : lstms()) {
    if (lstm != nullptr) lstm->set_dropout(d);
  }
}

void SequentialTreeLSTMBuilder::new_graph_impl(ComputationGraph& cg, bool update) {
  for (LSTMBuilder* lstm : lstms()) {
    if (lstm != nullptr) lstm->new_graph(cg, update);
  }
}

void SequentialTreeLSTMBuilder::start_new_sequence_impl(const std::vector<Expression>& h_0) {
  for (LSTMBuilder* lstm : lstms()) {
    if (lstm != nullptr) lstm->start_new_sequence(h_0);
  }
  h.clear();
}

UnidirectionalTreeLSTMBuilder::UnidirectionalTreeLSTMBuilder(unsigned layers, unsigned input_dim,
                                                             unsigned hidden_dim,
                                                             ParameterCollection& model) {
  local_model = model.add_subcollection("unidirectional-tree-lstm-builder");
  node_builder = LSTMBuilder(layers, input_dim, hidden_dim, local_model);
}

void UnidirectionalTreeLSTMBuilder::copy(const RNNBuilder& source) {
  node_builder.copy(same_kind(*this, source).node_builder);
}

BidirectionalTreeLSTMBuilder::BidirectionalTreeLSTMBuilder(unsigned layers, unsigned input_dim,
                                                           unsigned hidden_dim,
                                                           ParameterCollection& model) {
  require(hidden_dim % 2 == 0, "BidirectionalTreeLSTMBuilder: cannot split ", hidden_dim,
          " outputs between two directions; give an even number");
  local_model = model.add_subcollection("bidirectional-tree-lstm-builder");
  fwd_node_builder = LSTMBuilder(layers, input_dim, hidden_dim / 2, local_model);
  rev_node_builder = LSTMBuilder(layers, input_dim, hidden_dim / 2, local_model);
}

void BidirectionalTreeLSTMBuilder::copy(const RNNBuilder& source) {
  const BidirectionalTreeLSTMBuilder& other = same_kind(*this, source);
  fwd_node_builder.copy(other.fwd_node_builder);
  rev_node_builder.copy(other.rev_node_builder);
}

}  // namespace dynet
