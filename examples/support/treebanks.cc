#include "support/treebanks.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include <dynet/str-util.h>

#include "support/files.h"

namespace examples {
namespace {

constexpr const char* kSpaces = " \t";

bool is_blank(const std::string& line) {
  return line.find_first_not_of(kSpaces) == std::string::npos;
}

/// Removes a bracket or a word from the start of `text`. Empty at the end.
std::string_view take_token(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  const std::string_view token = text.substr(0, std::max<size_t>(text.find_first_of(" \t()"), 1));
  text.remove_prefix(token.size());
  return token;
}

/// Empty if the line is not one tree.
Tree parse_tree(std::string_view text) {
  Tree tree;
  std::vector<TreeNode> open;
  do {
    const std::string_view token = take_token(text);
    if (token.empty() || (open.empty() && token != "(")) return {};
    if (token == "(") {
      open.emplace_back();
    } else if (token == ")") {
      const TreeNode& node = tree.emplace_back(std::move(open.back()));
      open.pop_back();
      const bool valid = node.word.empty() != node.children.empty() && node.children.size() <= 2;
      if (node.label.empty() || !valid) return {};
      if (!open.empty()) open.back().children.push_back(static_cast<int>(tree.size()) - 1);
    } else if (open.back().word.empty()) {
      (open.back().label.empty() ? open.back().label : open.back().word) = token;
    } else {
      return {};
    }
  } while (!open.empty());
  return take_token(text).empty() ? tree : Tree();
}

}  // namespace

std::vector<Sentence> read_conllu(const std::string& path) {
  enum { kId, kForm, kUniversalTag = 3, kColumns = 10 };
  std::vector<Sentence> sentences;
  size_t number = 0;
  for (const std::string& line : read_lines(path)) {
    ++number;
    if (is_blank(line) || line.front() == '#') continue;
    const std::vector<std::string> columns = dynet::str_split(line, '\t');
    if (columns.size() != kColumns) {
      throw FileError(path, number, "is not CoNLL-U, which has ten columns with tabs between them");
    }
    const std::string& id = columns[kId];
    if (id.find_first_of("-.") != std::string::npos) continue;
    if (id == "1" || sentences.empty()) sentences.emplace_back();
    const std::string expected = std::to_string(sentences.back().size() + 1);
    if (id != expected) throw FileError(path, number, "should be word " + expected + " or word 1");
    sentences.back().push_back({columns[kForm], columns[kUniversalTag]});
  }
  if (sentences.empty()) throw FileError(path, "the file has no sentences");
  return sentences;
}

std::vector<Tree> read_trees(const std::string& path) {
  std::vector<Tree> trees;
  size_t number = 0;
  for (const std::string& line : read_lines(path)) {
    ++number;
    if (is_blank(line) || !trees.emplace_back(parse_tree(line)).empty()) continue;
    throw FileError(path, number, "is not one binary tree, such as (3 (3 fine) (2 film))");
  }
  if (trees.empty()) throw FileError(path, "the file has no trees");
  return trees;
}

}  // namespace examples
