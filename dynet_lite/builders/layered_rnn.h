#pragma once

#include <string>
#include <vector>

#include "dynet_lite/builders/rnn.h"
#include "dynet_lite/builders/step_pool.h"

namespace dynet::detail {

/// A stack of recurrent layers. It keeps the steps and the dropout masks; a subclass gives the
/// parameters and the formula of one layer.
struct LayeredRNNBuilder : RNNBuilder {
  Expression back() const override;
  std::vector<Expression> final_h() const override { return get_h(last_step()); }
  std::vector<Expression> final_s() const override { return get_s(last_step()); }
  std::vector<Expression> get_h(RNNPointer i) const override { return outputs_at(i); }
  std::vector<Expression> get_s(RNNPointer i) const override;
  unsigned num_h0_components() const override { return has_cells_ ? 2 * layers : layers; }
  void copy(const RNNBuilder& source) override;
  ParameterCollection& get_parameter_collection() override { return local_model; }

  /// Drops each layer's input and recurrent state, with the same masks all along a sequence.
  void set_dropout(float d) override { set_dropout(d, d); }
  void set_dropout(float d, float d_h);
  void disable_dropout() override { set_dropout(0); }
  /// Draws the current sequence's masks. Unless you do, each example of each step has its own.
  void set_dropout_masks(unsigned batch_size = 1);

  ParameterCollection local_model;
  /// By layer: the parameters, the same in the current graph, and the dropout masks.
  std::vector<std::vector<Parameter>> params;
  std::vector<std::vector<Expression>> param_vars;
  std::vector<std::vector<Expression>> masks;
  /// Outputs and cells by step, then by layer, and those before the first step.
  std::vector<std::vector<Expression>> h, c;
  std::vector<Expression> h0, c0;
  bool has_initial_state = false;
  /// The number of layers, and the sizes of the input and of each layer's output.
  unsigned layers = 0;
  unsigned input_dim = 0;
  unsigned hid = 0;
  /// The rate for the recurrent output.
  float dropout_rate_h = 0;
  /// Only cells with peepholes drop their memory.
  float dropout_rate_c = 0;
  /// Whether `masks` were drawn for this sequence.
  bool dropout_masks_valid = false;

 protected:
  /// Of one layer. An empty Expression stands for zeros.
  struct State {
    Expression h, c;
  };
  enum Mask { kInputMask, kOutputMask, kCellMask };
  enum class Cells { kNo, kYes };

  explicit LayeredRNNBuilder(Cells cells) : has_cells_(cells == Cells::kYes) {}
  LayeredRNNBuilder(Cells cells, unsigned layer_count, unsigned inputs, unsigned outputs,
                    ParameterCollection& model, const std::string& name);

  /// The next state of a layer, whose first parameter must be the matrix that multiplies `x`.
  virtual State step(unsigned layer, const Expression& x, const State& previous) = 0;
  /// `x` under the sequence's mask.
  Expression masked(unsigned layer, Mask mask, const Expression& x) const;
  /// Whether its steps use `masked`.
  virtual bool uses_masks() const { return dropout_rate + dropout_rate_h + dropout_rate_c > 0; }
  /// Makes the matrices for the input and for the last output, then a bias, each of `rows` rows.
  void add_gate(unsigned inputs, unsigned rows, std::vector<Parameter>& layer);
  unsigned inputs_of(unsigned layer) const { return layer == 0 ? input_dim : hid; }

  void new_graph_impl(ComputationGraph& cg, bool update) override;
  void start_new_sequence_impl(const std::vector<Expression>& h_0) override;
  Expression add_input_impl(int prev, const Expression& x) override;
  Expression set_h_impl(int prev, const std::vector<Expression>& h_new) override;
  Expression set_s_impl(int prev, const std::vector<Expression>& s_new) override;

 private:
  RNNPointer last_step() const { return static_cast<RNNPointer>(h.size()) - 1; }
  const std::vector<Expression>& outputs_at(RNNPointer i) const;
  State state_at(RNNPointer i, unsigned layer) const;
  ComputationGraph& graph(const char* name) const;
  void draw_mask_keys();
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
  bool masks_follow_ = false;
  StepPool pool_;
};

}  // namespace dynet::detail
