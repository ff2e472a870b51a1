#include "dynet_lite/text/embeddings.h"

#include <array>
#include <charconv>
#include <cmath>
#include <string_view>
#include <utility>

#include "dynet_lite/params/files/fields.h"
#include "dynet_lite/params/files/output_file.h"

namespace dynet {
namespace {

struct Embedding {
  size_t line;
  std::string_view word;
  std::vector<float> values;
};

Embedding parse_embedding(const detail::InputFile& file, size_t number, std::string_view line) {
  const std::vector<std::string_view> fields = detail::split_words(line);
  file.require(fields.size() > 1, "line ", number,
               " has no vector; write a word and its numbers, with spaces between them");
  Embedding embedding{number, fields.front(), std::vector<float>(fields.size() - 1)};
  for (size_t i = 1; i < fields.size(); ++i) {
    float& value = embedding.values[i - 1];
    if (detail::parse_float(fields[i], value) == fields[i].size() && std::isfinite(value)) continue;
    file.fail("line ", number, " has ", detail::excerpt(fields[i]),
              ", which is not a finite number");
  }
  return embedding;
}

/// Whether the first line is word2vec's heading: the number of words, then their length.
bool has_heading(const std::vector<Embedding>& lines) {
  if (lines.size() < 2) return false;
  const std::vector<float> length = {static_cast<float>(lines[1].values.size())};
  return lines[0].word.find_first_not_of("0123456789") == std::string_view::npos &&
         lines[0].values == length;
}

}  // namespace

void save_pretrained_embeddings(const std::string& path, const Dict& dict,
                                const LookupParameter& table) {
  const std::vector<Tensor>& rows = *table.values();
  detail::require(dict.size() <= rows.size(), "save_pretrained_embeddings: the dictionary has ",
                  dict.size(), " words and the table only ", rows.size(), " rows");
  detail::OutputFile file(path);
  for (unsigned id = 0; id < dict.size(); ++id) {
    std::string line = dict.get_words()[id];
    if (line.empty() || line.find_first_of(detail::kWhiteSpace) != std::string::npos) {
      detail::fail(path, ": the format cannot hold the word ", detail::excerpt(line),
                   ", which is empty or has white space");
    }
    for (const float value : as_scale_vector(rows[id], table.current_weight_decay())) {
      std::array<char, 32> digits;
      line += ' ';
      line.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
    }
    file.write(line + '\n');
  }
  file.commit();
}

void read_pretrained_embeddings(const std::string& path, Dict& dict,
                                std::unordered_map<int, std::vector<float>>& vectors) {
  const detail::InputFile file(path);
  std::vector<Embedding> lines;
  detail::for_each_line(file, [&](size_t number, std::string_view line) {
    lines.push_back(parse_embedding(file, number, line));
  });
  if (has_heading(lines)) lines.erase(lines.begin());
  file.require(!lines.empty(), "the file has no vectors");
  for (const Embedding& embedding : lines) {
    file.require(embedding.values.size() == lines.front().values.size(), "line ", embedding.line,
                 " has ", embedding.values.size(), " numbers, but line ", lines.front().line,
                 " has ", lines.front().values.size());
  }

  for (Embedding& embedding : lines) {
    const std::string word(embedding.word);
    if (dict.is_frozen() && !dict.contains(word)) continue;
    vectors[dict.convert(word)] = std::move(embedding.values);
  }
}

}  // namespace dynet
