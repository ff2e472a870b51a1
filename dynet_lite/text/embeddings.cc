#include "dynet_lite/text/embeddings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "dynet_lite/params/files/fields.h"
#include "dynet_lite/params/files/output_file.h"

namespace dynet {
namespace {

using namespace detail;
using Fields = std::vector<std::string_view>;

constexpr std::string_view kBlanks = " \t";

bool is_number(std::string_view field) { return parse_finite(field).has_value(); }
std::optional<size_t> whole_number(std::string_view field) { return parse_exact<size_t>(field); }

/// word2vec and fastText begin with the number of words and the length of a vector.
bool is_header(const Fields& fields) {
  return fields.size() == 2 && whole_number(fields[0]) && whole_number(fields[1]) > 0;
}

/// Takes a file line by line. The last numbers of a line are its vector, and the rest is its word.
class EmbeddingReader {
 public:
  explicit EmbeddingReader(const InputFile& file) : file_(file) {}

  /// Returns the line's word, which is empty if it has none.
  std::string_view read(size_t number, std::string_view line) {
    number_ = number;
    line_ = line;
    fields_.clear();
    for_each_word(line, kBlanks, [&](std::string_view field) { fields_.push_back(field); });
    if (length_ == 0) {
      first_number_ = number;
      if (is_header(fields_)) {
        promised_ = whole_number(fields_[0]).value_or(0);
        length_ = whole_number(fields_[1]).value_or(0);
        return {};
      }
      length_ = length_of_first_vector();
    }
    ++count_;
    // A word that was itself white space leaves nothing before its vector.
    const bool wordless = fields_.size() == length_ && line.find_first_of(kBlanks) == 0;
    if (fields_.size() <= length_ && !wordless) reject_length(fields_.size() - 1);
    const size_t word_size = fields_.size() - length_;
    read_vector(word_size);
    if (wordless) return {};
    check_phrase(word_size);
    return {fields_.front().begin(), fields_[word_size - 1].end()};
  }

  /// Of the line that was read last.
  const std::vector<float>& vector() const { return vector_; }

  void check_end() const {
    file_.require(count_ >= promised_, "the header promises ", promised_, " words, but ", count_,
                  " follow; get the whole file, or remove the header if you cut it on purpose");
    file_.require(count_ > 0, "the file has no vectors");
  }

 private:
  size_t length_of_first_vector() const {
    // One fewer than the fields, unless the word is a phrase.
    const auto first = std::find_if(fields_.begin() + 1, fields_.end(), is_number);
    if (first != fields_.end()) return fields_.end() - first;
    reject(
        "has no vector; write a word and its numbers, with spaces between them and points for "
        "decimal marks");
  }

  void read_vector(size_t first_field) {
    vector_.clear();
    for (const std::string_view field : std::span(fields_).subspan(first_field)) {
      const std::optional<float> value = parse_finite(field);
      if (!value) reject("has ", excerpt(field), ", which is not a finite number");
      vector_.push_back(*value);
    }
  }

  /// A number inside a word is more likely a part of a vector that is too long, unless it is set
  /// apart: by a tab, or as in "route 66 0.5 0.25" by having no point.
  void check_phrase(size_t word_size) const {
    const bool tab = *fields_[word_size - 1].end() == '\t' && *fields_.front().end() != '\t';
    const bool points = fields_[word_size].find('.') != std::string_view::npos;
    for (size_t i = 1; i < word_size && !tab; ++i) {
      if (is_number(fields_[i]) && !(points && whole_number(fields_[i]))) {
        reject_length(fields_.size() - i);
      }
    }
  }

  [[noreturn]] void reject_length(size_t length) const {
    reject("has ", length, " numbers, but line ", first_number_, promised_ > 0 ? " says " : " has ",
           length_,
           length < length_ ? "; the file is cut short or damaged"
                            : "; if the first are part of the word, put a tab after it");
  }

  template <class... Parts>
  [[noreturn]] void reject(const Parts&... parts) const {
    const auto is_binary = [](unsigned char c) { return (c < ' ' && c != '\t') || c >= 0x7F; };
    // Raw floats may hold a line end anywhere, so that the first line is all there is to go by.
    if (promised_ > 0 && count_ == 1 &&
        std::any_of(fields_.front().end(), line_.end(), is_binary)) {
      file_.fail(
          "this looks like word2vec's binary format; save it as text, in gensim with "
          "save_word2vec_format(binary=False)");
    }
    file_.fail("line ", number_, ' ', parts...);
  }

  const InputFile& file_;
  /// The line that settled the length of a vector, and that length.
  size_t first_number_ = 0, length_ = 0;
  /// The vectors that the header promises, and those read.
  size_t promised_ = 0, count_ = 0;
  size_t number_ = 0;
  std::string_view line_;
  Fields fields_;
  std::vector<float> vector_;
};

/// Whether a line that begins with the word gives it back.
bool reads_back(const std::string& word) {
  const Fields fields = split_words(word, kBlanks);
  return !fields.empty() && word.front() != ' ' && word.back() != ' ' &&
         word.find_first_of(kWhiteSpace.substr(1)) == std::string::npos &&
         std::none_of(fields.begin() + 1, fields.end(), is_number);
}

}  // namespace

void save_pretrained_embeddings(const std::string& path, const Dict& dict,
                                const LookupParameter& table) {
  const std::vector<Tensor>& rows = *table.values();
  require(dict.size() <= rows.size(), "save_pretrained_embeddings: the dictionary has ",
          dict.size(), " words and the table only ", rows.size(), " rows");
  require(dict.size() > 0, "save_pretrained_embeddings: the dictionary has no words");
  OutputFile file(path);
  for (unsigned id = 0; id < dict.size(); ++id) {
    const std::string& word = dict.get_words()[id];
    if (!reads_back(word)) {
      fail(path, ": the format cannot hold the word ", excerpt(word),
           "; put '_' for its white space, and leave no word empty");
    }
    std::string line = word;
    for (const float value : as_scale_vector(rows[id], table.current_weight_decay())) {
      if (!std::isfinite(value)) {
        fail(path, ": the vector of ", excerpt(word), " holds ", value,
             ", which would not load; look for the step at which training diverged");
      }
      std::array<char, 32> digits;
      line += ' ';
      line.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
    }
    if (id == 0 && is_header(split_words(line))) line += ".0";
    file.write(line + '\n');
  }
  file.commit();
}

void read_pretrained_embeddings(const std::string& path, Dict& dict,
                                std::unordered_map<int, std::vector<float>>& vectors) {
  const InputFile file(path);
  EmbeddingReader reader(file);
  DictTransaction transaction(dict);
  std::unordered_map<int, std::vector<float>> found;
  for_each_line(file, [&](size_t number, std::string_view line) {
    const std::string word(reader.read(number, line));
    if (word.empty() || (dict.is_frozen() && !dict.contains(word))) return;
    found[dict.convert(word)] = reader.vector();
  });
  reader.check_end();

  vectors.reserve(vectors.size() + found.size());  // Nothing can fail after this.
  vectors.merge(found);
  for (auto& [id, vector] : found) vectors.at(id) = std::move(vector);
  transaction.commit();
}

}  // namespace dynet
