#pragma once

#include <memory>
#include <utility>

namespace dynet {

/// The λ of collections made from now on, unless they are given their own.
extern float default_weight_decay_lambda;

/// A collection's weight decay: each update multiplies its weights by 1 - λ.
class L2WeightDecay {
 public:
  /// A weight decay with its own λ, from 0 to 1.
  explicit L2WeightDecay(float lambda = 1e-6F) { set_lambda(lambda); }
  /// Follows `parent` until it is given a λ of its own.
  explicit L2WeightDecay(std::shared_ptr<const L2WeightDecay> parent)
      : parent_(std::move(parent)) {}

  /// Sets λ, which is from 0 to 1.
  void set_lambda(float lambda);
  /// The λ for which each update multiplies the weights by 1 - λ.
  float get_lambda() const { return parent_ ? parent_->get_lambda() : lambda_; }
  /// The factor from a dense parameter's stored weights to its true ones, which are the same.
  /// For a table, ask LookupParameter::current_weight_decay.
  float current_weight_decay() const { return 1; }

 private:
  std::shared_ptr<const L2WeightDecay> parent_;
  float lambda_ = 0;
};

}  // namespace dynet
