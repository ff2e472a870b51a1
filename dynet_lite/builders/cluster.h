#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "dynet_lite/expr.h"
#include "dynet_lite/params/collection.h"

namespace dynet {

/// A node of a tree of words. It chooses among its children or, at a leaf, among its words.
class Cluster {
 public:
  /// The child under that symbol, made if need be.
  Cluster* add_child(unsigned symbol);
  /// A cluster holds words or children, never both.
  void add_word(unsigned word);

  /// How a choice between two is parameterised: by one logistic unit, or by a softmax.
  enum class Pair { kLogistic, kSoftmax };
  /// Makes the weights of this node, if it has a choice to make, and of all below it.
  void initialize(unsigned rep_dim, ParameterCollection& model, Pair pair = Pair::kLogistic,
                  bool bias = true);
  /// Makes them anew, in another collection.
  void initialize(ParameterCollection& model) { initialize(rep_dim_, model); }
  /// Unless `update`, the weights here and below get no gradient from the graph.
  void new_graph(ComputationGraph& cg, bool update = true);

  /// The scores of its choices.
  Expression logits(const Expression& rep, ComputationGraph& cg) const {
    return logits(rep, cg, update_);
  }
  /// The same whatever new_graph was told, so that builders can share a tree.
  Expression logits(const Expression& rep, ComputationGraph& cg, bool update) const;
  /// -log p(choice), and a choice drawn by `rndeng`.
  Expression neg_log_softmax(Expression rep, unsigned choice, ComputationGraph& cg) const;
  unsigned sample(Expression rep, ComputationGraph& cg) const;
  /// The parameters of this node, in the graph.
  Expression get_weights(ComputationGraph& cg) const;
  Expression get_bias(ComputationGraph& cg) const;

  /// A choice leads to a child cluster or, in a leaf, to a word.
  unsigned num_children() const { return static_cast<unsigned>(children_.size()); }
  unsigned num_choices() const { return static_cast<unsigned>(choice_of_.size()); }
  const Cluster* get_child(unsigned choice) const { return children_.at(choice).get(); }
  unsigned get_word(unsigned choice) const { return words_.at(choice); }
  /// The choice that leads to a word of this node, or to the child under a symbol.
  unsigned get_index(unsigned word) const { return choice_of_.at(word); }
  /// The symbols that lead here from the root.
  const std::vector<unsigned>& get_path() const { return path_; }
  /// Those symbols, with spaces between them.
  std::string toString() const;

 private:
  std::vector<std::unique_ptr<Cluster>> children_;
  std::vector<unsigned> words_;
  std::unordered_map<unsigned, unsigned> choice_of_;
  std::vector<unsigned> path_;
  Parameter weights_, bias_;
  unsigned rep_dim_ = 0;
  bool update_ = true;
};

}  // namespace dynet
