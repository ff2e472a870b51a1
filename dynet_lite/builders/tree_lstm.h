#pragma once

#include <array>
#include <vector>

#include "dynet_lite/builders/lstm.h"

namespace dynet {

/// Encodes a tree from its leaves up. Call new_graph and start_new_sequence, then add_input for
/// each node. The functions of RNNBuilder that are about steps throw.
struct TreeLSTMBuilder : RNNBuilder {
  /// Adds node `id` with the input x {input_dim}, after its children, and returns its encoding
  /// {hidden_dim}. Ids count up from 0, unless set_num_elements has made room for them.
  virtual Expression add_input(int id, std::vector<int> children, const Expression& x) = 0;
  /// Lets the ids below `num` come in any order. Call it after start_new_sequence.
  virtual void set_num_elements(int num) = 0;

  void disable_dropout() override { set_dropout(0); }

  Expression back() const override { reject("back"); }
  std::vector<Expression> final_h() const override { reject("final_h"); }
  std::vector<Expression> final_s() const override { reject("final_s"); }
  std::vector<Expression> get_h(RNNPointer) const override { reject("get_h"); }
  std::vector<Expression> get_s(RNNPointer) const override { reject("get_s"); }
  unsigned num_h0_components() const override { reject("num_h0_components"); }
  void copy(const RNNBuilder&) override { reject("copy"); }
  Expression set_h_impl(int, const std::vector<Expression>&) override { reject("set_h"); }
  Expression set_s_impl(int, const std::vector<Expression>&) override { reject("set_s"); }

 protected:
  Expression add_input_impl(int, const Expression&) override { reject("add_input without an id"); }

 private:
  [[noreturn]] static void reject(const char* function);
};

/// The N-ary tree LSTM of Tai, Socher and Manning, with peepholes: a node has up to N children,
/// and each position has its own weights. An initial state acts as the only child of each leaf.
/// Dropout is drawn anew at each node, for each layer's input and for the children's hidden states.
struct NaryTreeLSTMBuilder : TreeLSTMBuilder, detail::LayerStack {
  /// A builder without layers, to assign another to.
  NaryTreeLSTMBuilder() = default;
  /// Adds the weights of `layers` layers from {input_dim} to {hidden_dim} to `model`, for nodes
  /// with at most N children.
  explicit NaryTreeLSTMBuilder(unsigned N, unsigned layers, unsigned input_dim, unsigned hidden_dim,
                               ParameterCollection& model);

  Expression add_input(int id, std::vector<int> children, const Expression& x) override;
  void set_num_elements(int num) override;
  void copy(const RNNBuilder& source) override;
  ParameterCollection& get_parameter_collection() override { return local_model; }

  /// Each layer's tables of matrices for the children, and their rows that are in the graph.
  std::vector<std::vector<LookupParameter>> lparams;
  std::vector<std::vector<std::vector<Expression>>> lparam_vars;
  /// The most children that a node may have.
  unsigned N = 0;

 protected:
  void new_graph_impl(ComputationGraph& cg, bool update) override;
  void start_new_sequence_impl(const std::vector<Expression>& h_0) override;
  /// A row of one of a layer's tables, loaded once for each graph.
  Expression Lookup(unsigned layer, unsigned table, unsigned row);

 private:
  /// The logits of a gate; for a forget gate, those of the one that belongs to child `owner`.
  Expression gate(unsigned layer, unsigned which, const Expression& x, unsigned owner = 0);

  bool update_ = true;
  /// The current node's children in the current layer, and the operands of its current gate.
  std::vector<Expression> child_hidden_, child_cells_, operands_;
};

namespace detail {

/// What the unidirectional and the bidirectional tree LSTMs share. An LSTM for each direction reads
/// a node's input and then its children's encodings, so input_dim must equal hidden_dim.
struct SequentialTreeLSTMBuilder : TreeLSTMBuilder {
  Expression add_input(int id, std::vector<int> children, const Expression& x) override;
  void set_num_elements(int num) override;
  void set_dropout(float d) override;
  ParameterCollection& get_parameter_collection() override { return local_model; }

  /// The subcollection that holds the parameters.
  ParameterCollection local_model;
  /// Each node's encoding.
  std::vector<Expression> h;

 protected:
  /// The LSTM that reads the children in order, and the one that reads them in reverse or null.
  virtual std::array<LSTMBuilder*, 2> lstms() = 0;
  void new_graph_impl(ComputationGraph& cg, bool update) override;
  void start_new_sequence_impl(const std::vector<Expression>& h_0) override;
};

}  // namespace detail

/// Encodes a node by an LSTM over its input and then its children's encodings.
struct UnidirectionalTreeLSTMBuilder : detail::SequentialTreeLSTMBuilder {
  /// A builder without layers, to assign another to.
  UnidirectionalTreeLSTMBuilder() = default;
  /// Adds the weights of an LSTM of `layers` layers to `model`. Give input_dim == hidden_dim.
  explicit UnidirectionalTreeLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                                         ParameterCollection& model);
  void copy(const RNNBuilder& source) override;

  LSTMBuilder node_builder;

 protected:
  std::array<LSTMBuilder*, 2> lstms() override { return {&node_builder, nullptr}; }
};

/// Encodes a node by two LSTMs of half the size, which read its input and then its children's
/// encodings, in opposite orders.
struct BidirectionalTreeLSTMBuilder : detail::SequentialTreeLSTMBuilder {
  /// A builder without layers, to assign another to.
  BidirectionalTreeLSTMBuilder() = default;
  /// Adds the weights of two LSTMs of `layers` layers to `model`. Give an even hidden_dim, and
  /// input_dim == hidden_dim.
  explicit BidirectionalTreeLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                                        ParameterCollection& model);
  void copy(const RNNBuilder& source) override;

  LSTMBuilder fwd_node_builder, rev_node_builder;

 protected:
  std::array<LSTMBuilder*, 2> lstms() override { return {&fwd_node_builder, &rev_node_builder}; }
};

}  // namespace dynet
