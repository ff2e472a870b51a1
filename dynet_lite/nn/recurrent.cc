#include "dynet_lite/nn/recurrent.h"

#include "dynet_lite/nn/linear.h"
#include "dynet_lite/nn/support.h"
#include "dynet_lite/nodes/rearrange.h"

namespace dynet::detail {
namespace {

/// The arguments are the two affine maps, each with all the gates.
void step_lstm(const Expression& from_input, const Expression& from_hidden, Expression& h,
               Expression& c) {
  const Expression gates = from_input + from_hidden;
  const auto gate = [&](unsigned which) { return add<PartOp>(gates, which, 4U); };
  const Expression kept = map_alike<math::Multiply>(logistic(gate(1)), c);
  const Expression input_gate = logistic(gate(0));
  c = kept + cmult(input_gate, tanh(gate(2)));
  const Expression output_gate = logistic(gate(3));
  h = cmult(output_gate, tanh(c));
}

void step_gru(const Expression& from_input, const Expression& from_hidden, Expression& h) {
  const auto part = [](const Expression& all, unsigned which) {
    return add<PartOp>(all, which, 3U);
  };
  const Expression gates = from_input + from_hidden;
  const Expression reset = logistic(part(gates, 0));
  const Expression recalled = cmult(reset, part(from_hidden, 2));
  const Expression candidate = tanh(part(from_input, 2) + recalled);
  const Expression update = logistic(part(gates, 1));
  h = candidate + cmult(update, h - candidate);
}

}  // namespace

RecurrentLayer::RecurrentLayer(ParameterCollection& model, const std::string& name, Cell cell,
                               unsigned inputs, unsigned hidden,
                               const nn::RecurrentOptions& options)
    : Module(model, name),
      cell_(cell),
      hidden_(hidden),
      directions_(options.bidirectional ? 2 : 1),
      dropout_(options.dropout) {
  require(options.layers > 0, name, ": there are 0 layers; give 1 or more");
  const auto rows = static_cast<unsigned>(checked_size({cell == Cell::kLstm ? 4U : 3U, hidden}));
  const ParameterInitUniform usual = uniform_for(hidden);
  for (unsigned i = 0; i < options.layers * directions_; ++i) {
    const std::string suffix = join("_l", i / directions_, i % directions_ == 1 ? "_reverse" : "");
    const auto add = [&](const Dim& dim, const Initializer& init, const char* stem) {
      return parameters.add_parameters(dim, init.or_else(usual), stem + suffix);
    };
    const unsigned columns = i < directions_ ? inputs : directions_ * hidden;
    weights_.push_back({add({rows, columns}, options.weight_init, "weight_ih"),
                        add({rows, hidden}, options.weight_init, "weight_hh"),
                        add({rows}, options.bias_init, "bias_ih"),
                        add({rows}, options.bias_init, "bias_hh")});
  }
}

Expression RecurrentLayer::read(const Expression& x, size_t which,
                                nn::RecurrentState& state) const {
  const Weights& weights = weights_[which];
  const Expression projected = affine_by(weights.from_input, weights.input_bias, x);
  const unsigned length = x.dim().cols();
  Expression& h = state.h[which];
  std::vector<Expression> outputs(length);
  for (unsigned step = 0; step < length; ++step) {
    const unsigned position = which % directions_ == 1 ? length - 1 - step : step;
    const Expression from_input = pick(projected, position, 1);
    const Expression from_hidden = affine_by(weights.from_hidden, weights.hidden_bias, h);
    if (cell_ == Cell::kLstm) {
      step_lstm(from_input, from_hidden, h, state.c[which]);
    } else {
      step_gru(from_input, from_hidden, h);
    }
    outputs[position] = h;
  }
  return concatenate_cols(outputs);
}

Expression RecurrentLayer::operator()(const Expression& x, nn::RecurrentState& state) const {
  nn::RecurrentState next = state;
  const Expression y = compose(Arguments(x, cell_ == Cell::kLstm ? "LSTM" : "GRU"), [&] {
    const auto complete = [&](std::vector<Expression>& vectors) {
      if (vectors.empty()) vectors.assign(weights_.size(), zeros(*x.pg, {hidden_}, x.device()));
      check(vectors.size() == weights_.size(), "the state has ", vectors.size(),
            " vectors; give one for each layer and direction, which makes ", weights_.size());
    };
    complete(next.h);
    if (cell_ == Cell::kLstm) complete(next.c);
    Expression sequence = x;
    for (size_t first = 0; first < weights_.size(); first += directions_) {
      if (first > 0) sequence = nn::Dropout(dropout_)(sequence);
      const Expression forwards = read(sequence, first, next);
      sequence =
          directions_ == 1 ? forwards : concatenate({forwards, read(sequence, first + 1, next)});
    }
    return sequence;
  });
  state = std::move(next);
  return y;
}

Expression RecurrentLayer::operator()(const Expression& x) const {
  nn::RecurrentState zeros;
  return (*this)(x, zeros);
}

}  // namespace dynet::detail
