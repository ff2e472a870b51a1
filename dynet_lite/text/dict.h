#pragma once

#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace dynet {
namespace detail {
class DictAdditions;
}

/// Numbers words from 0, in the order that it first sees them.
class Dict {
 public:
  /// How many words it has, whether it has this one, and all of them by id.
  unsigned size() const { return static_cast<unsigned>(words_.size()); }
  bool contains(const std::string& word) const { return d_.count(word) > 0; }
  const std::vector<std::string>& get_words() const { return words_; }

  /// The word's id. A new word is added, unless the dictionary is frozen: then it gets the id of
  /// the unknown word, or throws if there is none.
  int convert(const std::string& word);
  /// The word with that id. Throws if there is none.
  const std::string& convert(const int& id) const;
  /// Without this, a literal 0 could as well be a null pointer to a word.
  const std::string& convert(const int& id) { return std::as_const(*this).convert(id); }

  /// Stops it from growing.
  void freeze() { frozen = true; }
  bool is_frozen() const { return frozen; }
  /// Names the word that stands for all unknown ones, adding it if need be. Call it after freeze.
  void set_unk(const std::string& word);
  /// -1 before set_unk.
  int get_unk_id() const { return unk_id; }
  /// Makes it as new: empty, not frozen, and without an unknown word.
  void clear() { *this = Dict(); }

 protected:
  bool frozen = false;
  bool map_unk = false;
  int unk_id = -1;
  std::vector<std::string> words_;
  std::unordered_map<std::string, int> d_;

 private:
  friend class detail::DictAdditions;

  int add(const std::string& word);
};

/// Unless they are kept, takes back the words that a dictionary gains while this lives.
class detail::DictAdditions {
 public:
  explicit DictAdditions(Dict& dict) : dict_(dict), kept_(dict.size()) {}
  DictAdditions(const DictAdditions&) = delete;
  DictAdditions& operator=(const DictAdditions&) = delete;
  ~DictAdditions();

  void keep() { kept_ = dict_.size(); }

 private:
  Dict& dict_;
  unsigned kept_;
};

/// The ids of a line's words, which white space separates. If it throws, nothing has changed.
std::vector<int> read_sentence(const std::string& line, Dict& dict);

/// For a line "source words ||| target words": appends the ids of each side.
void read_sentence_pair(const std::string& line, std::vector<int>& source, Dict& source_dict,
                        std::vector<int>& target, Dict& target_dict);

}  // namespace dynet
