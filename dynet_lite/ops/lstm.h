#pragma once

// The three steps of an LSTM cell with H units.

#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// The gates i, f, o and g as one vector {4H}, from b + wx * x + wh * h. The first three are its
/// logistic, with 1 added for f, and g is its tanh. Normal noise may be added to wx, wh and b.
Expression vanilla_lstm_gates(const Expression& x, const Expression& h, const Expression& wx,
                              const Expression& wh, const Expression& b,
                              real weight_noise_stddev = 0.F);
/// Likewise, with x given in parts.
Expression vanilla_lstm_gates_concat(const std::vector<Expression>& x, const Expression& h,
                                     const Expression& wx, const Expression& wh,
                                     const Expression& b, real weight_noise_stddev = 0.F);
/// Likewise, with x and h multiplied by masks first.
Expression vanilla_lstm_gates_dropout(const Expression& x, const Expression& h,
                                      const Expression& wx, const Expression& wh,
                                      const Expression& b, const Expression& x_mask,
                                      const Expression& h_mask, real weight_noise_stddev = 0.F);
Expression vanilla_lstm_gates_dropout_concat(const std::vector<Expression>& x, const Expression& h,
                                             const Expression& wx, const Expression& wh,
                                             const Expression& b, const Expression& x_mask,
                                             const Expression& h_mask,
                                             real weight_noise_stddev = 0.F);

/// The new cell, i * g + f * c.
Expression vanilla_lstm_c(const Expression& c, const Expression& gates);
/// The new output, o * tanh(c), from the new cell.
Expression vanilla_lstm_h(const Expression& c, const Expression& gates);

}  // namespace dynet
