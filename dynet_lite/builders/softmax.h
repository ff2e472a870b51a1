#pragma once

#include <vector>

#include "dynet_lite/graph/graph.h"
#include "dynet_lite/params/collection.h"

namespace dynet {

/// An output layer: a distribution over classes, given a representation `rep`.
class SoftmaxBuilder {
 public:
  virtual ~SoftmaxBuilder() = default;

  /// Prepares for `cg`, once for each graph. Unless `update`, the weights get no gradient there.
  virtual void new_graph(ComputationGraph& cg, bool update = true) = 0;
  /// The cross-entropy -log p(label), a scalar, for rep {rep_dim}.
  virtual Expression neg_log_softmax(const Expression& rep, unsigned label) = 0;
  /// The cross-entropy -log p(label) of each example of rep {rep_dim}, with a label for each.
  virtual Expression neg_log_softmax(const Expression& rep,
                                     const std::vector<unsigned>& labels) = 0;
  /// Draws a class for one rep {rep_dim}, with the engine `rndeng`.
  virtual unsigned sample(const Expression& rep) = 0;
  /// The log-probabilities {classes} for rep {rep_dim}.
  virtual Expression full_log_distribution(const Expression& rep) = 0;
  /// Logits {classes} for rep {rep_dim}, whose softmax is the distribution.
  virtual Expression full_logits(const Expression& rep) = 0;
  /// The subcollection that holds the builder's parameters.
  virtual ParameterCollection& get_parameter_collection() = 0;
};

/// The output layer softmax(W rep + b).
class StandardSoftmaxBuilder : public SoftmaxBuilder {
 public:
  /// Adds W {num_classes, rep_dim} and, if `bias`, b {num_classes} to `model`.
  StandardSoftmaxBuilder(unsigned rep_dim, unsigned num_classes, ParameterCollection& model,
                         bool bias = true);
  /// Uses existing weights {classes, rep_dim} and bias {classes}. Their root is its collection.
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

}  // namespace dynet
