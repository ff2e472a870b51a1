#pragma once

#include "dynet_lite/devices/math/exponential.h"

namespace dynet::math {

/// What a softmax knows of a column: exp(x - shift) sums to `total` over it. A column that is all
/// -inf has probabilities of 0, and log-probabilities of -inf, rather than NaN.
struct Normaliser {
  DYNET_FORMULA static float shift_for(float largest) {
    return largest == kInfinity || largest == -kInfinity ? 0 : largest;
  }

  /// Whether the largest score has nearly all the mass, so that rounding `total` loses the others'.
  /// The logarithm then comes from `rest`, and that score's gradient from the others' gradients.
  DYNET_FORMULA bool is_peaked() const { return total >= 1 && total < 1 + kCancelled; }

  DYNET_FORMULA float reciprocal() const { return total == 0 ? 0 : 1 / total; }
  DYNET_FORMULA float log_total() const { return is_peaked() ? log1p(rest) : log(total); }
  DYNET_FORMULA float log_sum() const { return shift + log_total(); }
  /// A log-probability is x - shift - offset().
  DYNET_FORMULA float offset() const { return total == 0 ? 0 : log_total(); }
  DYNET_FORMULA float loss_of(float x) const { return offset() - (x - shift); }

  float shift, total;
  /// Of a peaked column, the sum without its largest term.
  float rest = 0;
};

}  // namespace dynet::math
