#include "dynet_lite/text/dict.h"

#include <stdexcept>

#include "dynet_lite/devices/error.h"
#include "dynet_lite/params/files/fields.h"

namespace dynet {

int Dict::add(const std::string& word) {
  const auto [entry, is_new] = d_.try_emplace(word, static_cast<int>(words_.size()));
  if (is_new) words_.push_back(word);
  return entry->second;
}

int Dict::convert(const std::string& word) {
  if (!frozen) return add(word);
  const auto entry = d_.find(word);
  if (entry != d_.end()) return entry->second;
  detail::require<std::runtime_error>(map_unk, "Dict: the word \"", word,
                                      "\" is unknown and the dictionary is frozen; call set_unk "
                                      "to give unknown words an id");
  return unk_id;
}

const std::string& Dict::convert(const int& id) const {
  detail::require(id >= 0 && static_cast<size_t>(id) < words_.size(), "Dict: id ", id,
                  " is out of range for ", words_.size(), " words");
  return words_[id];
}

void Dict::set_unk(const std::string& word) {
  detail::require<std::runtime_error>(frozen, "set_unk: the dictionary is not frozen; freeze it");
  detail::require<std::runtime_error>(!map_unk, "set_unk: there is an unknown word already");
  unk_id = add(word);
  map_unk = true;
}

std::vector<int> read_sentence(const std::string& line, Dict& dict) {
  std::vector<int> ids;
  for (const std::string_view word : detail::split_words(line)) {
    ids.push_back(dict.convert(std::string(word)));
  }
  return ids;
}

void read_sentence_pair(const std::string& line, std::vector<int>& source, Dict& source_dict,
                        std::vector<int>& target, Dict& target_dict) {
  bool in_source = true;
  for (const std::string_view word : detail::split_words(line)) {
    if (word == "|||") {
      in_source = false;
    } else if (in_source) {
      source.push_back(source_dict.convert(std::string(word)));
    } else {
      target.push_back(target_dict.convert(std::string(word)));
    }
  }
}

}  // namespace dynet
