#include "dynet_lite/params/files/number_file.h"

#include <algorithm>
#include <array>
#include <optional>

#include "dynet_lite/params/files/fields.h"

namespace dynet::detail {
namespace {

constexpr std::string_view kSeparators = " \t\v\f,;|[]\"";
constexpr const char* kDecimalCommaAdvice =
    "if its commas are decimal commas, write them as points";

/// What a spreadsheet writes for a formula that failed. It is not a comment.
bool is_error_cell(std::string_view text) {
  const auto begins = [&](std::string_view cell) { return text.starts_with(cell); };
  return std::ranges::any_of(std::array{"#DIV/0!", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!"},
                             begins);
}

/// Whether no word of the line is a number, or begins like one.
bool is_header(std::string_view line) {
  bool has_number = false;
  for_each_word(line, kSeparators, [&](std::string_view word) {
    float value = 0;
    has_number |=
        word.find_first_of("0123456789+-.") == 0 || parse_float(word, value) == word.size();
  });
  return !has_number;
}

/// Calls take(number) for those of a line. Returns whether a bare comma stands between two of them.
template <class Take>
bool read_line(const InputFile& file, size_t line_number, std::string_view line, const Take& take) {
  bool bare_comma = false;
  bool other_separator = false;
  const char* previous_end = nullptr;
  for_each_word(line, kSeparators, [&](std::string_view word) {
    if (previous_end != nullptr) {
      const std::string_view gap(previous_end, word.data());
      bare_comma |= gap == ",";
      other_separator |= gap.find(',') == std::string_view::npos;
    }
    previous_end = word.end();
    const std::optional<float> value = parse_finite(word);
    if (!value) {
      file.fail("line ", line_number, " has ", excerpt(word),
                ", which is not a finite number; begin a header or a comment with #");
    }
    take(*value);
  });
  file.require(!bare_comma || !other_separator, "line ", line_number,
               " mixes commas with another separator; ", kDecimalCommaAdvice);
  return bare_comma;
}

}  // namespace

std::vector<float> read_number_file(const std::string& path, const Dim& dim) {
  const InputFile file(path);
  std::vector<float> numbers;
  size_t count = 0;
  const auto take = [&](float number) {
    if (++count <= dim.size()) numbers.push_back(number);
  };
  bool bare_comma = false;
  for_each_line(file, [&](size_t line_number, std::string_view line) {
    const size_t comment = std::min(line.find('#'), line.size());
    if (is_error_cell(line.substr(comment))) {
      file.fail("line ", line_number, " has a spreadsheet's error, at ",
                excerpt(line.substr(comment)), "; put a number in that cell");
    }
    line = line.substr(0, comment);
    if (count > 0 || !is_header(line)) bare_comma |= read_line(file, line_number, line, take);
  });
  const bool suspect_commas = bare_comma && count > dim.size();
  file.require(count == dim.size(), "the file has ", count, " numbers, but ", dim, " holds ",
               dim.size(), suspect_commas ? join("; ", kDecimalCommaAdvice) : "");
  return numbers;
}

}  // namespace dynet::detail
