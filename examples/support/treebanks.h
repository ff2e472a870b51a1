#pragma once

#include <string>
#include <vector>

namespace examples {

struct Token {
  std::string word;
  /// The universal part of speech.
  std::string tag;
};
using Sentence = std::vector<Token>;

/// The sentences of a CoNLL-U file, without multiword ranges and empty nodes.
std::vector<Sentence> read_conllu(const std::string& path);

/// A labelled node: a word, or a phrase of one or two children.
struct TreeNode {
  std::string label;
  std::string word;
  std::vector<int> children;
};
/// Children come before their parents, so the root is last.
using Tree = std::vector<TreeNode>;

/// A tree a line, as the Stanford Sentiment Treebank has them: (3 (2 a) (3 (3 fine) (2 film)))
std::vector<Tree> read_trees(const std::string& path);

}  // namespace examples
