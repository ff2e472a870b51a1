#pragma once

// Each rule takes a weight w, its gradient g and its running state, and returns the new weight.

#include "dynet_lite/devices/math/exponential.h"
#include "dynet_lite/devices/update.h"

namespace dynet::math {

template <class T>
DYNET_FORMULA T running_mean(T mean, T sample, float kept) {
  return mul_add(mean, T(kept), sample * (1.F - kept));
}

struct SgdRule {
  static constexpr size_t kStates = 0;
  template <class T>
  DYNET_FORMULA static T apply(const detail::UpdateStep& step, T w, T g, T* /*state*/) {
    return mul_add(g, T(-step.rate), w);
  }
};

struct MomentumRule {
  static constexpr size_t kStates = 1;
  template <class T>
  DYNET_FORMULA static T apply(const detail::UpdateStep& step, T w, T g, T* state) {
    T& velocity = state[0];
    velocity = velocity * step.momentum - g * step.rate;
    return w + velocity;
  }
};

struct AdagradRule {
  static constexpr size_t kStates = 1;
  template <class T>
  DYNET_FORMULA static T apply(const detail::UpdateStep& step, T w, T g, T* state) {
    T& sum_of_squares = state[0];
    sum_of_squares = mul_add(g, g, sum_of_squares);
    return w - g * step.rate / sqrt(sum_of_squares + step.epsilon);
  }
};

struct AdadeltaRule {
  static constexpr size_t kStates = 2;
  template <class T>
  DYNET_FORMULA static T apply(const detail::UpdateStep& step, T w, T g, T* state) {
    T& gradient_square = state[0];
    T& change_square = state[1];
    gradient_square = running_mean(gradient_square, g * g, step.square_momentum);
    const T change = g / sqrt(gradient_square + step.epsilon) * sqrt(change_square + step.epsilon);
    change_square = running_mean(change_square, change * change, step.square_momentum);
    return w - change;
  }
};

struct RmsPropRule {
  static constexpr size_t kStates = 1;
  template <class T>
  DYNET_FORMULA static T apply(const detail::UpdateStep& step, T w, T g, T* state) {
    T& square = state[0];
    square = running_mean(square, g * g, step.square_momentum);
    return w - g * step.rate / sqrt(square + step.epsilon);
  }
};

/// The rate includes the bias correction. Amsgrad divides by the largest mean square so far.
template <bool kAmsgrad>
struct AdamRule {
  static constexpr size_t kStates = kAmsgrad ? 3 : 2;
  template <class T>
  DYNET_FORMULA static T apply(const detail::UpdateStep& step, T w, T g, T* state) {
    T& mean = state[0];
    T& square = state[1];
    T& divisor_square = state[kStates - 1];
    mean = running_mean(mean, g, step.momentum);
    square = running_mean(square, g * g, step.square_momentum);
    if constexpr (kAmsgrad) divisor_square = max(divisor_square, square);
    return w - mean * step.rate / (sqrt(divisor_square) + step.epsilon);
  }
};

/// A momentum step on log w. It leaves the logarithm, for the trainer to normalise by a softmax.
struct ExponentiatedRule {
  static constexpr size_t kStates = 1;
  template <class T>
  DYNET_FORMULA static T apply(const detail::UpdateStep& step, T w, T g, T* state) {
    return MomentumRule::apply(step, log(w), g, state);
  }
};

/// Calls `visit` with the struct that implements `rule`.
template <class Visitor>
DYNET_HOST_DEVICE void visit_rule(detail::UpdateRule rule, Visitor visit) {
  using Rule = detail::UpdateRule;
  switch (rule) {
    case Rule::kSgd:
      return visit(SgdRule{});
    case Rule::kMomentum:
      return visit(MomentumRule{});
    case Rule::kAdagrad:
      return visit(AdagradRule{});
    case Rule::kAdadelta:
      return visit(AdadeltaRule{});
    case Rule::kRmsProp:
      return visit(RmsPropRule{});
    case Rule::kAdam:
      return visit(AdamRule<false>{});
    case Rule::kAmsgrad:
      return visit(AdamRule<true>{});
    case Rule::kExponentiated:
      return visit(ExponentiatedRule{});
  }
}

}  // namespace dynet::math
