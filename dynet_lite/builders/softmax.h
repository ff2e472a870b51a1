#pragma once

#include <vector>

#include "dynet_lite/expr.h"
#include "dynet_lite/params/collection.h"

namespace dynet {

/// An output layer: a distribution over classes, given a vector `rep`.
class SoftmaxBuilder {
 public:
  virtual ~SoftmaxBuilder() = default;

  /// Call once for each graph. Unless `update`, the weights get no gradient from it.
  virtual void new_graph(ComputationGraph& cg, bool update = true) = 0;
  /// -log p(label), or that for each example of a minibatch.
  virtual Expression neg_log_softmax(const Expression& rep, unsigned label) = 0;
  virtual Expression neg_log_softmax(const Expression& rep,
                                     const std::vector<unsigned>& labels) = 0;
  /// Draws a class, by `rndeng`.
  virtual unsigned sample(const Expression& rep) = 0;
  /// log p of every class.
  virtual Expression full_log_distribution(const Expression& rep) = 0;
  /// Scores whose softmax is the distribution.
  virtual Expression full_logits(const Expression& rep) = 0;
  /// The subcollection that holds its parameters.
  virtual ParameterCollection& get_parameter_collection() = 0;
};

/// softmax(W rep + b).
class StandardSoftmaxBuilder : public SoftmaxBuilder {
 public:
  StandardSoftmaxBuilder(unsigned rep_dim, unsigned num_classes, ParameterCollection& model,
                         bool bias = true);
  /// On parameters that exist already. Its collection is then their root.
  StandardSoftmaxBuilder(const Parameter& weights, const Parameter& bias = {});

  void new_graph(ComputationGraph& cg, bool update = true) override;
  Expression neg_log_softmax(const Expression& rep, unsigned label) override;
  Expression neg_log_softmax(const Expression& rep, const std::vector<unsigned>& labels) override;
  unsigned sample(const Expression& rep) override;
  Expression full_log_distribution(const Expression& rep) override;
  Expression full_logits(const Expression& rep) override;
  ParameterCollection& get_parameter_collection() override { return local_model_; }

 private:
  ParameterCollection local_model_;
  Parameter weights_, bias_;
  Expression loaded_weights_, loaded_bias_;
};

namespace detail {

/// Draws an index from the softmax of one vector, by `rndeng`.
unsigned draw_from_logits(const Expression& logits);

}  // namespace detail
}  // namespace dynet
