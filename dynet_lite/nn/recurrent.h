#pragma once

#include <vector>

#include "dynet_lite/nn/module.h"

namespace dynet {
namespace nn {

/// The settings of an LSTM or a GRU.
struct RecurrentOptions {
  unsigned layers = 1;
  /// Whether each layer also reads the sequence backwards. That doubles its outputs.
  bool bidirectional = false;
  /// The probability of dropout between layers.
  float dropout = 0;
  /// By default all are uniform within 1 / sqrt(hidden).
  detail::Initializer weight_init{}, bias_init{};
};

/// What a recurrent layer carries from one call to the next: a vector {hidden} for each layer and
/// direction. Only an LSTM has cells. An empty list stands for zeros.
struct RecurrentState {
  std::vector<Expression> h{}, c{};
};

}  // namespace nn

namespace detail {

/// What an LSTM and a GRU have in common.
class RecurrentLayer : public nn::Module {
 public:
  /// The last layer's output at each position of x {inputs,positions}, from a state of zeros.
  Expression operator()(const Expression& x) const;
  /// The last layer's output at each position, from `state`, which becomes the final one.
  Expression operator()(const Expression& x, nn::RecurrentState& state) const;

 protected:
  enum class Cell { kLstm, kGru };

  RecurrentLayer(ParameterCollection& model, const std::string& name, Cell cell, unsigned inputs,
                 unsigned hidden, const nn::RecurrentOptions& options);

 private:
  struct Weights {
    Parameter from_input, from_hidden, input_bias, hidden_bias;
  };

  Expression read(const Expression& x, size_t which, nn::RecurrentState& state) const;

  Cell cell_;
  unsigned hidden_, directions_;
  float dropout_;
  /// For each layer and direction.
  std::vector<Weights> weights_;
};

}  // namespace detail

namespace nn {

/// A long short-term memory. Its gates are stored in the order input, forget, candidate, output.
struct LSTM : detail::RecurrentLayer {
  /// Adds "weight_ih_l0", "weight_hh_l0", "bias_ih_l0" and "bias_hh_l0", and so on.
  LSTM(ParameterCollection& model, const std::string& name, unsigned inputs, unsigned hidden,
       const RecurrentOptions& options = {})
      : RecurrentLayer(model, name, Cell::kLstm, inputs, hidden, options) {}
};

/// A gated recurrent unit. Its gates are stored in the order reset, update, candidate.
struct GRU : detail::RecurrentLayer {
  /// Adds "weight_ih_l0", "weight_hh_l0", "bias_ih_l0" and "bias_hh_l0", and so on.
  GRU(ParameterCollection& model, const std::string& name, unsigned inputs, unsigned hidden,
      const RecurrentOptions& options = {})
      : RecurrentLayer(model, name, Cell::kGru, inputs, hidden, options) {}
};

}  // namespace nn
}  // namespace dynet
