#pragma once

// The three steps of an LSTM cell with H units.

#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// An LSTM's input, forget and output gates and its candidate, as one vector {4H}, from
/// b + wx * x + wh * h. The gates are its logistic, with 1 added for the forget gate, and the
/// candidate is its tanh. Normal noise may be added to wx {4H,n}, wh {4H,H} and b {4H}.
Expression vanilla_lstm_gates(const Expression& x, const Expression& h, const Expression& wx,
                              const Expression& wh, const Expression& b,
                              real weight_noise_stddev = 0.F);
/// `vanilla_lstm_gates` of the parts of x, concatenated.
Expression vanilla_lstm_gates_concat(const std::vector<Expression>& x, const Expression& h,
                                     const Expression& wx, const Expression& wh,
                                     const Expression& b, real weight_noise_stddev = 0.F);
/// `vanilla_lstm_gates` of x and h, each multiplied by a mask of its own shape.
Expression vanilla_lstm_gates_dropout(const Expression& x, const Expression& h,
                                      const Expression& wx, const Expression& wh,
                                      const Expression& b, const Expression& x_mask,
                                      const Expression& h_mask, real weight_noise_stddev = 0.F);
/// `vanilla_lstm_gates_dropout` of the parts of x, concatenated.
Expression vanilla_lstm_gates_dropout_concat(const std::vector<Expression>& x, const Expression& h,
                                             const Expression& wx, const Expression& wh,
                                             const Expression& b, const Expression& x_mask,
                                             const Expression& h_mask,
                                             real weight_noise_stddev = 0.F);
/// An LSTM's new cell {H}, input gate * candidate + forget gate * c, from its gates {4H}.
Expression vanilla_lstm_c(const Expression& c, const Expression& gates);
/// An LSTM's new output {H}, output gate * tanh(c), from its new cell and its gates {4H}.
Expression vanilla_lstm_h(const Expression& c, const Expression& gates);

}  // namespace dynet
