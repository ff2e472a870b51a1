#pragma once

#include <string>
#include <vector>

#include "dynet_lite/builders/layer_stack.h"
#include "dynet_lite/builders/rnn.h"

namespace dynet::detail {

/// A stack of recurrent layers. It keeps the steps and the dropout masks; a subclass gives the
/// parameters and the formula of one layer.
struct LayeredRNNBuilder : RNNBuilder, LayerStack {
  Expression back() const override;
  std::vector<Expression> final_h() const override { return get_h(last_step()); }
  std::vector<Expression> final_s() const override { return get_s(last_step()); }
  std::vector<Expression> get_h(RNNPointer i) const override { return hidden_at(i); }
  std::vector<Expression> get_s(RNNPointer i) const override;
  unsigned num_h0_components() const override { return has_cells_ ? 2 * layers : layers; }
  void copy(const RNNBuilder& source) override;
  ParameterCollection& get_parameter_collection() override { return local_model; }

  /// Drops each layer's input and hidden state at the rate `d`, with one mask for a whole sequence.
  void set_dropout(float d) override { set_dropout(d, d); }
  /// Drops each layer's input at the rate `d` and its hidden state at the rate `d_h`.
  void set_dropout(float d, float d_h);
  void disable_dropout() override { set_dropout(0); }
  /// Fixes this sequence's dropout masks at `batch_size` examples; with 1, all examples share them.
  void set_dropout_masks(unsigned batch_size = 1);

  /// The sizes of the input and of each layer's hidden state.
  unsigned input_dim = 0, hid = 0;
  /// The dropout rates of the hidden state and, where there are peepholes, of the cell state.
  float dropout_rate_h = 0, dropout_rate_c = 0;
  /// Each layer's dropout masks, and whether they were drawn for this sequence.
  std::vector<std::vector<Expression>> masks;
  bool dropout_masks_valid = false;

 protected:
  /// One layer's hidden state and cell state. An empty Expression stands for zeros.
  struct State {
    Expression h, c;
  };
  enum Mask { kInputMask, kHiddenMask, kCellMask };
  enum class Cells { kNo, kYes };

  explicit LayeredRNNBuilder(Cells cells) : has_cells_(cells == Cells::kYes) {}
  LayeredRNNBuilder(Cells cells, unsigned layer_count, unsigned inputs, unsigned outputs,
                    ParameterCollection& model, const std::string& name);

  /// The next state of a layer, whose first parameter must be the matrix that multiplies `x`.
  virtual State step(unsigned layer, const Expression& x, const State& previous) = 0;
  /// `x` times one of the sequence's dropout masks.
  Expression masked(unsigned layer, Mask mask, const Expression& x) const;
  virtual bool uses_masks() const { return dropout_rate + dropout_rate_h + dropout_rate_c > 0; }
  /// Adds matrices for the input and for the hidden state, then a bias, each of `rows` rows.
  void add_gate(unsigned inputs, unsigned rows, std::vector<Parameter>& layer);
  unsigned inputs_of(unsigned layer) const { return layer == 0 ? input_dim : hid; }

  void new_graph_impl(ComputationGraph& cg, bool update) override { load_weights(cg, update); }
  void start_new_sequence_impl(const std::vector<Expression>& h_0) override;
  Expression add_input_impl(int prev, const Expression& x) override;
  Expression set_h_impl(int prev, const std::vector<Expression>& h_new) override;
  Expression set_s_impl(int prev, const std::vector<Expression>& s_new) override;

 private:
  RNNPointer last_step() const { return static_cast<RNNPointer>(h.size()) - 1; }
  const std::vector<Expression>& hidden_at(RNNPointer i) const;
  State state_at(RNNPointer i, unsigned layer) const;
  ComputationGraph& graph(const char* function) const;
  void draw_mask_keys(bool follow_batch);
  /// Makes a layer's masks from their keys, for the minibatch of `like`.
  void make_masks(unsigned layer, const Expression& like);
  /// Gives a layer masks for each example of a step, unless the user has fixed them.
  void fit_masks(unsigned layer, const Expression& x, const State& previous);
  Expression or_zeros(const Expression& x, const Expression& like) const;
  template <class NextState>
  Expression append_step(const NextState& next_state);

  bool has_cells_;
  /// By layer, the noise keys of the masks. With them an example keeps its masks when the minibatch
  /// grows or shrinks.
  std::vector<std::vector<Expression>> mask_keys_;
  bool masks_follow_batch_ = false;
};

}  // namespace dynet::detail
