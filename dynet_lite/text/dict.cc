#include "dynet_lite/text/dict.h"

#include <stdexcept>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/params/files/fields.h"

namespace dynet {

namespace {

/// The first line of a file may have brought the file's byte order mark along.
std::vector<std::string_view> words_of(std::string_view line) {
  if (line.starts_with(detail::kByteOrderMark)) line.remove_prefix(detail::kByteOrderMark.size());
  return detail::split_words(line);
}

}  // namespace

detail::DictTransaction::~DictTransaction() {
  for (; dict_.size() > committed_; dict_.words_.pop_back()) dict_.d_.erase(dict_.words_.back());
}

int Dict::add(const std::string& word) {
  if (const auto entry = d_.find(word); entry != d_.end()) return entry->second;
  const auto id = static_cast<int>(words_.size());
  detail::DictTransaction transaction(*this);
  words_.push_back(word);
  d_.emplace(words_.back(), id);
  transaction.commit();
  return id;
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
  detail::DictTransaction transaction(dict);
  std::vector<int> ids;
  for (const std::string_view word : words_of(line)) ids.push_back(dict.convert(std::string(word)));
  transaction.commit();
  return ids;
}

void read_sentence_pair(const std::string& line, std::vector<int>& source, Dict& source_dict,
                        std::vector<int>& target, Dict& target_dict) {
  detail::DictTransaction source_transaction(source_dict);
  detail::DictTransaction target_transaction(target_dict);
  const size_t source_size = source.size();
  const size_t target_size = target.size();
  try {
    bool in_source = true;
    for (const std::string_view word : words_of(line)) {
      if (word == "|||") {
        in_source = false;
      } else if (in_source) {
        source.push_back(source_dict.convert(std::string(word)));
      } else {
        target.push_back(target_dict.convert(std::string(word)));
      }
    }
  } catch (...) {
    source.resize(source_size);
    target.resize(target_size);
    throw;
  }
  source_transaction.commit();
  target_transaction.commit();
}

}  // namespace dynet
