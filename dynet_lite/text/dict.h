#pragma once

#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace dynet {
namespace detail {
class DictTransaction;
}

/// Numbers words from 0, in the order that it first sees them.
class Dict {
 public:
  /// How many words the dictionary has.
  unsigned size() const { return static_cast<unsigned>(words_.size()); }
  /// Whether the dictionary has this word.
  bool contains(const std::string& word) const { return d_.count(word) > 0; }
  /// All the words, in the order of their ids.
  const std::vector<std::string>& get_words() const { return words_; }

  /// The word's id. A new word is added, unless the dictionary is frozen: then it gets the id of
  /// the unknown word, or throws if there is none.
  int convert(const std::string& word);
  /// The word with that id. Throws if there is none.
  const std::string& convert(const int& id) const;
  /// The word with that id. This overload keeps a literal 0 from being taken for a null string.
  const std::string& convert(const int& id) { return std::as_const(*this).convert(id); }

  /// Stops the dictionary from growing.
  void freeze() { frozen = true; }
  /// Whether freeze was called.
  bool is_frozen() const { return frozen; }
  /// Names the word that stands for all unknown ones, adding it if need be. Call it after freeze.
  void set_unk(const std::string& word);
  /// The id of the unknown word, or -1 before set_unk.
  int get_unk_id() const { return unk_id; }
  /// Makes the dictionary as new: empty, not frozen, and without an unknown word.
  void clear() { *this = Dict(); }

 protected:
  bool frozen = false;
  bool map_unk = false;
  int unk_id = -1;
  std::vector<std::string> words_;
  std::unordered_map<std::string, int> d_;

 private:
  friend class detail::DictTransaction;

  int add(const std::string& word);
};

/// Rolls back the words that a dictionary gains while this lives, unless they are committed.
class detail::DictTransaction {
 public:
  explicit DictTransaction(Dict& dict) : dict_(dict), committed_(dict.size()) {}
  DictTransaction(const DictTransaction&) = delete;
  DictTransaction& operator=(const DictTransaction&) = delete;
  ~DictTransaction();

  void commit() { committed_ = dict_.size(); }

 private:
  Dict& dict_;
  unsigned committed_;
};

/// The ids of a line's words, which white space separates. If it throws, nothing has changed.
std::vector<int> read_sentence(const std::string& line, Dict& dict);

/// For a line "source words ||| target words": appends the ids of each side to its vector.
void read_sentence_pair(const std::string& line, std::vector<int>& source, Dict& source_dict,
                        std::vector<int>& target, Dict& target_dict);

}  // namespace dynet
