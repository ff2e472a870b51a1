#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "dynet_lite/params/parameter.h"
#include "dynet_lite/text/dict.h"

namespace dynet {

/// Writes word vectors as text: for each word of the dictionary, the word and its row of the table.
void save_pretrained_embeddings(const std::string& path, const Dict& dict,
                                const LookupParameter& table);

/// Reads word vectors in the text format of GloVe, word2vec or fastText into `vectors`, by word id.
/// New words are added to the dictionary; if that is frozen they are skipped, and take no memory.
/// If it throws, nothing has changed.
void read_pretrained_embeddings(const std::string& path, Dict& dict,
                                std::unordered_map<int, std::vector<float>>& vectors);

}  // namespace dynet
