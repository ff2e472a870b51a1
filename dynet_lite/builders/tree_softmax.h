#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dynet_lite/builders/cluster.h"
#include "dynet_lite/builders/softmax.h"
#include "dynet_lite/text/dict.h"

namespace dynet {
namespace detail {

/// A softmax over words as a series of choices down a tree of clusters, which a file describes.
class TreeSoftmaxBuilder : public SoftmaxBuilder {
 public:
  void new_graph(ComputationGraph& cg, bool update = true) override;
  Expression neg_log_softmax(const Expression& rep, unsigned word) override;
  Expression neg_log_softmax(const Expression& rep, const std::vector<unsigned>& words) override;
  unsigned sample(const Expression& rep) override;
  /// The log-probabilities {words}, from every cluster. A word that the file lacks gets -10000.
  Expression full_log_distribution(const Expression& rep) override;
  Expression full_logits(const Expression& rep) override { return full_log_distribution(rep); }
  ParameterCollection& get_parameter_collection() override { return local_model_; }

 protected:
  enum class Depth { kOneLevel, kAny };
  /// Changes the dictionary only if the whole file is valid.
  TreeSoftmaxBuilder(const std::string& cluster_file, Depth depth, Dict& word_dict);

  /// The logits of a cluster's choices, in the current graph.
  Expression logits(const Cluster& node, const Expression& rep) const;

  /// Copies of the builder share it, so nothing about a graph is kept there.
  std::shared_ptr<Cluster> root_ = std::make_shared<Cluster>();
  ParameterCollection local_model_;

 private:
  /// The graph of `rep`. The builder keeps no pointer to one, as it may outlive it.
  ComputationGraph& graph(const Expression& rep) const;
  const Cluster& leaf_of(unsigned word) const;
  Expression loss_below(unsigned depth, const Expression& rep, unsigned word) const;
  void collect(const Cluster& node, const Expression& above, const Expression& rep,
               std::vector<Expression>& parts, std::vector<unsigned>& words) const;

  /// By word; null for those that the file lacks.
  std::vector<const Cluster*> leaves_;
  bool has_graph_ = false;
  bool update_ = true;
  /// Scratch space for a minibatch.
  std::vector<unsigned> first_choices_;
  std::vector<Expression> losses_;
};

}  // namespace detail

/// A two-level output layer: p(word) = p(class) p(word | class).
class ClassFactoredSoftmaxBuilder : public detail::TreeSoftmaxBuilder {
 public:
  /// Reads lines "CLASS WORD [COUNT]", and adds their words to `word_dict` and weights for inputs
  /// {rep_dim} to `model`. Classes, and the words of each, are numbered in the file's order.
  ClassFactoredSoftmaxBuilder(unsigned rep_dim, const std::string& cluster_file, Dict& word_dict,
                              ParameterCollection& model, bool bias = true);

  /// The logits {classes} for rep {rep_dim}.
  Expression class_logits(const Expression& rep) { return logits(*root_, rep); }
  /// The log-probabilities {classes} for rep {rep_dim}.
  Expression class_log_distribution(const Expression& rep);
  /// The logits of the words of class `cluster`, as a vector, for rep {rep_dim}.
  Expression subclass_logits(const Expression& rep, unsigned cluster);
  /// log p(word | class) for the words of class `cluster`, as a vector, for rep {rep_dim}.
  Expression subclass_log_distribution(const Expression& rep, unsigned cluster);
  /// Has no effect: weights enter the graph as they are needed.
  void initialize_expressions() {}
};

/// An output layer that chooses a word by a path down a tree of any shape.
class HierarchicalSoftmaxBuilder : public detail::TreeSoftmaxBuilder {
 public:
  /// Reads lines "PATH<tab>WORD[<tab>COUNT]", with spaces between the path's symbols, and adds
  /// their words to `word_dict` and weights for inputs {rep_dim} to `model`.
  HierarchicalSoftmaxBuilder(unsigned rep_dim, const std::string& cluster_file, Dict& word_dict,
                             ParameterCollection& model);

  /// Replaces the weights by new ones in `model`, which becomes the builder's collection.
  void initialize(ParameterCollection& model) {
    root_->initialize(model);
    local_model_ = model;
  }
};

}  // namespace dynet
