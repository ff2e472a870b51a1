#include "dynet_lite/builders/tree_softmax.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "dynet_lite/builders/support.h"
#include "dynet_lite/params/files/fields.h"

namespace dynet {
namespace detail {
namespace {

constexpr size_t kMaxDepth = 256;
constexpr float kLogOfZero = -10000;

struct Entry {
  std::vector<std::string_view> path;
  std::string_view word;
};

Entry parse_entry(const InputFile& file, size_t number, std::string_view line, bool any_depth) {
  // Without a tab to end it, a path is one symbol.
  const bool has_path = any_depth && line.find('\t') != std::string_view::npos;
  const size_t start = line.find_first_not_of(kWhiteSpace);
  const size_t end =
      std::min(line.find_first_of(has_path ? "\t" : kWhiteSpace, start), line.size());
  const std::vector<std::string_view> rest = split_words(line.substr(end));
  float count = 0;
  const bool counted = rest.size() == 2 && parse_float(rest[1], count) > 0;
  if (rest.size() != 1 && !counted) {
    file.fail("line ", number, " is ", excerpt(line), "; write ",
              any_depth ? "a path, a tab" : "a class", ", a word and, if you like, a count");
  }
  Entry entry{split_words(line.substr(0, end)), rest.front()};
  file.require(entry.path.size() <= kMaxDepth, "line ", number, " has a path of ",
               entry.path.size(), " symbols; the limit is ", kMaxDepth);
  return entry;
}

}  // namespace

TreeSoftmaxBuilder::TreeSoftmaxBuilder(const std::string& cluster_file, Depth depth,
                                       Dict& word_dict) {
  const InputFile file(cluster_file);
  Dict words = word_dict;
  Dict symbols;
  for_each_line(file, [&](size_t number, std::string_view line) {
    const Entry entry = parse_entry(file, number, line, depth == Depth::kAny);
    const auto check = [&](bool valid, const char* fault) {
      if (!valid) file.fail("line ", number, ": the word ", excerpt(entry.word), fault);
    };
    constexpr const char* kMixed = " would make a cluster hold both words and clusters";

    Cluster* node = root_.get();
    for (const std::string_view symbol : entry.path) {
      check(node->num_children() == node->num_choices(), kMixed);
      node = node->add_child(symbols.convert(std::string(symbol)));
    }
    check(node->num_children() == 0, kMixed);

    const std::string word(entry.word);
    check(!words.is_frozen() || words.contains(word),
          " is not in the dictionary, which is frozen; freeze it after making the builder");
    const auto id = static_cast<unsigned>(words.convert(word));
    leaves_.resize(words.size());
    check(leaves_[id] == nullptr, " is listed twice");
    node->add_word(id);
    leaves_[id] = node;
  });
  file.require(!leaves_.empty(), "the file lists no words");
  word_dict = std::move(words);
}

void TreeSoftmaxBuilder::new_graph(ComputationGraph& /*cg*/, bool update) {
  has_graph_ = true;
  update_ = update;
}

ComputationGraph& TreeSoftmaxBuilder::graph(const Expression& rep) const {
  require(has_graph_, "SoftmaxBuilder: there is no graph yet; call new_graph first");
  return graph_of(rep, "SoftmaxBuilder");
}

Expression TreeSoftmaxBuilder::logits(const Cluster& node, const Expression& rep) const {
  return node.logits(rep, graph(rep), update_);
}

const Cluster& TreeSoftmaxBuilder::leaf_of(unsigned word) const {
  require(word < leaves_.size() && leaves_[word] != nullptr, "neg_log_softmax: word ", word,
          " of a dictionary of ", leaves_.size(), " is in no cluster; add it to the cluster file");
  return *leaves_[word];
}

/// The loss of the choices that lead to `word` from `depth` down.
Expression TreeSoftmaxBuilder::loss_below(unsigned depth, const Expression& rep,
                                          unsigned word) const {
  const std::vector<unsigned>& path = leaf_of(word).get_path();
  Expression total;
  const Cluster* node = root_.get();
  for (size_t level = 0; level <= path.size(); ++level) {
    const unsigned choice = node->get_index(level < path.size() ? path[level] : word);
    if (level >= depth && node->num_choices() > 1) {
      const Expression loss = pickneglogsoftmax(logits(*node, rep), choice);
      total = present(total) ? total + loss : loss;
    }
    if (level < path.size()) node = node->get_child(choice);
  }
  return present(total) ? total : zeros(graph(rep), {1}, rep.device());
}

Expression TreeSoftmaxBuilder::neg_log_softmax(const Expression& rep, unsigned word) {
  require(rep.dim().bd == 1, "neg_log_softmax: one word cannot label ", rep.dim(),
          "; give one for each example");
  return loss_below(0, rep, word);
}

Expression TreeSoftmaxBuilder::neg_log_softmax(const Expression& rep,
                                               const std::vector<unsigned>& words) {
  const unsigned examples = rep.dim().bd;
  require(words.size() == examples, "neg_log_softmax: ", words.size(), " words cannot label ",
          rep.dim(), "; give one for each example");
  // All examples make the first choice at the root; below it their paths differ.
  first_choices_.clear();
  losses_.clear();
  for (unsigned i = 0; i < examples; ++i) {
    first_choices_.push_back(root_->get_index(leaf_of(words[i]).get_path().front()));
    losses_.push_back(loss_below(1, pick_batch_elem(rep, i), words[i]));
  }
  const Expression first = pickneglogsoftmax(logits(*root_, rep), first_choices_);
  return first + concatenate_to_batch(losses_);
}

unsigned TreeSoftmaxBuilder::sample(const Expression& rep) {
  const Cluster* node = root_.get();
  while (node->num_children() > 0) node = node->get_child(draw_from_logits(logits(*node, rep)));
  return node->get_word(draw_from_logits(logits(*node, rep)));
}

/// Appends log p of the words below `node`, cluster by cluster, and those words' ids.
void TreeSoftmaxBuilder::collect(const Cluster& node, const Expression& above,
                                 const Expression& rep, std::vector<Expression>& parts,
                                 std::vector<unsigned>& words) const {
  Expression here = log_softmax(logits(node, rep));
  if (present(above)) here = here + above;
  for (unsigned choice = 0; choice < node.num_children(); ++choice) {
    collect(*node.get_child(choice), pick(here, choice), rep, parts, words);
  }
  if (node.num_children() > 0) return;
  parts.push_back(here);
  for (unsigned choice = 0; choice < node.num_choices(); ++choice) {
    words.push_back(node.get_word(choice));
  }
}

Expression TreeSoftmaxBuilder::full_log_distribution(const Expression& rep) {
  std::vector<Expression> parts;
  std::vector<unsigned> words;
  collect(*root_, {}, rep, parts, words);
  parts.push_back(constant(graph(rep), {1}, kLogOfZero, rep.device()));
  std::vector<unsigned> row_of_word(leaves_.size(), words.size());
  for (unsigned row = 0; row < words.size(); ++row) row_of_word[words[row]] = row;
  return select_rows(concatenate(parts), row_of_word);
}

}  // namespace detail

ClassFactoredSoftmaxBuilder::ClassFactoredSoftmaxBuilder(unsigned rep_dim,
                                                         const std::string& cluster_file,
                                                         Dict& word_dict,
                                                         ParameterCollection& model, bool bias)
    : TreeSoftmaxBuilder(cluster_file, Depth::kOneLevel, word_dict) {
  local_model_ = model.add_subcollection("class-factored-softmax-builder");
  root_->initialize(rep_dim, local_model_, Cluster::Pair::kSoftmax, bias);
}

Expression ClassFactoredSoftmaxBuilder::class_log_distribution(const Expression& rep) {
  return log_softmax(class_logits(rep));
}

Expression ClassFactoredSoftmaxBuilder::subclass_logits(const Expression& rep, unsigned cluster) {
  detail::require(cluster < root_->num_children(), "subclass_logits: class ", cluster,
                  " is out of range for ", root_->num_children(), " classes");
  return logits(*root_->get_child(cluster), rep);
}

Expression ClassFactoredSoftmaxBuilder::subclass_log_distribution(const Expression& rep,
                                                                  unsigned cluster) {
  return log_softmax(subclass_logits(rep, cluster));
}

HierarchicalSoftmaxBuilder::HierarchicalSoftmaxBuilder(unsigned rep_dim,
                                                       const std::string& cluster_file,
                                                       Dict& word_dict, ParameterCollection& model)
    : TreeSoftmaxBuilder(cluster_file, Depth::kAny, word_dict) {
  local_model_ = model.add_subcollection("hsm-builder");
  root_->initialize(rep_dim, local_model_);
}

}  // namespace dynet
