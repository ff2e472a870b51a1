#pragma once

#include <vector>

#include "dynet_lite/builders/lstm.h"

namespace dynet {

/// Encodes a tree from its leaves up. Call new_graph and start_new_sequence, then add_input for
/// each node. The functions of RNNBuilder that are about steps throw.
struct TreeLSTMBuilder : RNNBuilder {
  /// Adds node `id`, whose children were added before, and returns its encoding. Ids count up from
  /// 0, unless set_num_elements has made room for them.
  virtual Expression add_input(int id, std::vector<int> children, const Expression& x) = 0;
  /// Lets the ids below `num` come in any order. Call it after start_new_sequence.
  virtual void set_num_elements(int num) = 0;

  void disable_dropout() override { set_dropout(0); }

  Expression back() const override { reject("back"); }
  std::vector<Expression> final_h() const override { reject("final_h"); }
  std::vector<Expression> final_s() const override { reject("final_s"); }
  std::vector<Expression> get_h(RNNPointer /*i*/) const override { reject("get_h"); }
  std::vector<Expression> get_s(RNNPointer /*i*/) const override { reject("get_s"); }
  unsigned num_h0_components() const override { reject("num_h0_components"); }
  void copy(const RNNBuilder& /*source*/) override { reject("copy"); }
  Expression set_h_impl(int /*prev*/, const std::vector<Expression>& /*h*/) override {
    reject("set_h");
  }
  Expression set_s_impl(int /*prev*/, const std::vector<Expression>& /*s*/) override {
    reject("set_s");
  }

 protected:
  Expression add_input_impl(int /*prev*/, const Expression& /*x*/) override {
    reject("add_input without an id");
  }

 private:
  [[noreturn]] static void reject(const char* function);
};

/// The N-ary tree LSTM of Tai, Socher and Manning, with peepholes: a node has up to N children,
/// and each position has its own weights. An initial state acts as the only child of each leaf.
/// Dropout is drawn anew at each node, for each layer's input and for the children's outputs.
struct NaryTreeLSTMBuilder : TreeLSTMBuilder {
  NaryTreeLSTMBuilder() = default;
  explicit NaryTreeLSTMBuilder(unsigned N, unsigned layers, unsigned input_dim, unsigned hidden_dim,
                               ParameterCollection& model);

  Expression add_input(int id, std::vector<int> children, const Expression& x) override;
  void set_num_elements(int num) override;
  void copy(const RNNBuilder& source) override;
  ParameterCollection& get_parameter_collection() override { return local_model; }

  ParameterCollection local_model;
  /// By layer: the input's weights and the biases, and tables of matrices for the children.
  std::vector<std::vector<Parameter>> params;
  std::vector<std::vector<LookupParameter>> lparams;
  /// The same in the current graph; a table's row is empty until it is used.
  std::vector<std::vector<Expression>> param_vars;
  std::vector<std::vector<std::vector<Expression>>> lparam_vars;
  /// Outputs and cells by node, then by layer.
  std::vector<std::vector<Expression>> h, c;
  /// The initial state by layer, if one was given.
  std::vector<Expression> h0, c0;
  bool has_initial_state = false;
  unsigned layers = 0;
  /// The most children that a node may have.
  unsigned N = 0;

 protected:
  void new_graph_impl(ComputationGraph& cg, bool update) override;
  void start_new_sequence_impl(const std::vector<Expression>& h_0) override;
  /// A row of one of a layer's tables, loaded once for each graph.
  Expression Lookup(unsigned layer, unsigned table, unsigned row);

 private:
  Expression gate(unsigned layer, unsigned which, const Expression& x, unsigned forgotten = 0);

  bool update_ = true;
  detail::StepPool pool_;
  /// The current node's children in the current layer, and the operands of its current gate.
  std::vector<Expression> child_outputs_, child_cells_, operands_;
};

/// Encodes a node by an LSTM over its input and then its children's encodings, which must
/// therefore have the same size.
struct UnidirectionalTreeLSTMBuilder : TreeLSTMBuilder {
  UnidirectionalTreeLSTMBuilder() = default;
  explicit UnidirectionalTreeLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                                         ParameterCollection& model);

  Expression add_input(int id, std::vector<int> children, const Expression& x) override;
  void set_num_elements(int num) override;
  void set_dropout(float d) override;
  void copy(const RNNBuilder& source) override;
  ParameterCollection& get_parameter_collection() override { return local_model; }

  ParameterCollection local_model;
  LSTMBuilder node_builder;
  /// By node.
  std::vector<Expression> h;

 protected:
  void new_graph_impl(ComputationGraph& cg, bool update) override;
  void start_new_sequence_impl(const std::vector<Expression>& h_0) override;
};

/// The same by two LSTMs of half the size, which read the children in opposite orders.
struct BidirectionalTreeLSTMBuilder : TreeLSTMBuilder {
  BidirectionalTreeLSTMBuilder() = default;
  explicit BidirectionalTreeLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                                        ParameterCollection& model);

  Expression add_input(int id, std::vector<int> children, const Expression& x) override;
  void set_num_elements(int num) override;
  void set_dropout(float d) override;
  void copy(const RNNBuilder& source) override;
  ParameterCollection& get_parameter_collection() override { return local_model; }

  ParameterCollection local_model;
  LSTMBuilder fwd_node_builder;
  LSTMBuilder rev_node_builder;
  /// By node.
  std::vector<Expression> h;

 protected:
  void new_graph_impl(ComputationGraph& cg, bool update) override;
  void start_new_sequence_impl(const std::vector<Expression>& h_0) override;
};

}  // namespace dynet
