#include "dynet_lite/builders/cluster.h"

#include "dynet_lite/builders/support.h"

namespace dynet {

Cluster* Cluster::add_child(unsigned symbol) {
  detail::require(words_.empty(), "add_child: the cluster has words, so it cannot have children");
  const auto [entry, is_new] = choice_of_.try_emplace(symbol, num_children());
  if (is_new) {
    Cluster& child = *children_.emplace_back(std::make_unique<Cluster>());
    child.path_ = path_;
    child.path_.push_back(symbol);
    child.update_ = update_;
  }
  return children_[entry->second].get();
}

void Cluster::add_word(unsigned word) {
  detail::require(children_.empty(), "add_word: the cluster has children, so it cannot have words");
  if (choice_of_.try_emplace(word, num_choices()).second) words_.push_back(word);
}

void Cluster::initialize(unsigned rep_dim, ParameterCollection& model, Pair pair, bool bias) {
  rep_dim_ = rep_dim;
  // Model files have weights for the root of a class-factored softmax even if it has one class.
  if (num_choices() > 1 || (pair == Pair::kSoftmax && path_.empty())) {
    const unsigned rows = num_choices() == 2 && pair == Pair::kLogistic ? 1 : num_choices();
    weights_ = model.add_parameters({rows, rep_dim});
    if (bias) bias_ = detail::add_bias(model, rows);
  }
  for (const auto& child : children_) child->initialize(rep_dim, model, pair, bias);
}

// Weights enter a graph when they are used, so that a large tree costs nothing for each graph.
void Cluster::new_graph(ComputationGraph& cg, bool update) {
  if (update == update_) return;
  update_ = update;
  for (const auto& child : children_) child->new_graph(cg, update);
}

Expression Cluster::get_weights(ComputationGraph& cg) const {
  return detail::load(cg, weights_, update_);
}

Expression Cluster::get_bias(ComputationGraph& cg) const {
  return detail::load(cg, bias_, update_);
}

Expression Cluster::logits(const Expression& rep, ComputationGraph& cg,
                           std::optional<bool> update) const {
  if (num_choices() == 1) return detail::with_batch(zeros(cg, {1}, rep.device()), rep);
  const bool trains = update.value_or(update_);
  const Expression weights = detail::load(cg, weights_, trains);
  const Expression scores =
      bias_.p ? affine_transform({detail::load(cg, bias_, trains), weights, rep}) : weights * rep;
  if (scores.dim().rows() == num_choices()) return scores;
  // The softmax of {z, 0} is {logistic(z), 1 - logistic(z)}, and its log cannot overflow.
  return concatenate({scores, zeros(cg, {1}, rep.device())});
}

Expression Cluster::neg_log_softmax(Expression rep, unsigned choice, ComputationGraph& cg) const {
  return pickneglogsoftmax(logits(rep, cg), choice);
}

unsigned Cluster::sample(Expression rep, ComputationGraph& cg) const {
  return detail::draw_from_logits(logits(rep, cg));
}

std::string Cluster::toString() const {
  std::string text;
  for (const unsigned symbol : path_) text += detail::join(text.empty() ? "" : " ", symbol);
  return text;
}

}  // namespace dynet
