#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "dynet_lite/graph/graph.h"
#include "dynet_lite/params/collection.h"

namespace dynet {

/// A node of a tree of words. It chooses among its children or, at a leaf, among its words.
class Cluster {
 public:
  /// Returns the child under `symbol`, which it adds if there is none.
  Cluster* add_child(unsigned symbol);
  /// Adds a word's id to a leaf. A cluster holds words or children, never both.
  void add_word(unsigned word);

  /// How a choice between two is parameterised: by one logistic unit, or by a softmax.
  enum class Pair { kLogistic, kSoftmax };
  /// Adds weights for inputs {rep_dim} to `model`, for each node from here down that has a choice.
  void initialize(unsigned rep_dim, ParameterCollection& model, Pair pair = Pair::kLogistic,
                  bool bias = true);
  /// Replaces the weights from this node down by new ones in `model`.
  void initialize(ParameterCollection& model) { initialize(rep_dim_, model); }
  /// Prepares for `cg`. Unless `update`, the weights from this node down get no gradient there.
  void new_graph(ComputationGraph& cg, bool update = true);

  /// The logits {num_choices()} for rep {rep_dim}. `update` overrides what new_graph was told.
  Expression logits(const Expression& rep, ComputationGraph& cg,
                    std::optional<bool> update = {}) const;
  /// The cross-entropy -log p(choice), a scalar, for rep {rep_dim}.
  Expression neg_log_softmax(Expression rep, unsigned choice, ComputationGraph& cg) const;
  /// Draws a choice for one rep {rep_dim}, with the engine `rndeng`.
  unsigned sample(Expression rep, ComputationGraph& cg) const;
  /// This node's matrix in `cg`: {num_choices(), rep_dim}, or one row for a logistic unit.
  Expression get_weights(ComputationGraph& cg) const;
  /// This node's bias in `cg`, with an element for each row of its matrix.
  Expression get_bias(ComputationGraph& cg) const;

  /// How many child clusters it has; 0 in a leaf.
  unsigned num_children() const { return static_cast<unsigned>(children_.size()); }
  /// How many children or words it chooses among.
  unsigned num_choices() const { return static_cast<unsigned>(choice_of_.size()); }
  /// The child cluster that a choice leads to.
  const Cluster* get_child(unsigned choice) const { return children_.at(choice).get(); }
  /// The id of the word that a choice leads to in a leaf.
  unsigned get_word(unsigned choice) const { return words_.at(choice); }
  /// The choice that leads to a word of this node, or to the child under a symbol.
  unsigned get_index(unsigned word) const { return choice_of_.at(word); }
  /// The symbols that lead here from the root.
  const std::vector<unsigned>& get_path() const { return path_; }
  /// The symbols that lead here from the root, with spaces between them.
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
