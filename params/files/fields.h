#pragma once

// The lines, words and numbers of a text.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>
#include <vector>

#include "dynet_lite/params/files/file_cursor.h"

namespace dynet::detail {

inline constexpr std::string_view kWhiteSpace = " \t\r\n\v\f";
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Reads the number at the start of `text`, the same under any locale. Returns how many characters
/// it has: 0 if there is none, or if it is too large for a float.
size_t parse_float(std::string_view text, float& value);

/// The finite float that `word` spells, if it does.
inline std::optional<float> parse_finite(std::string_view word) {
  float value = 0;
  const bool valid = parse_float(word, value) == word.size() && std::isfinite(value);
  return valid ? std::optional(value) : std::nullopt;
}

/// The number that `word` spells as std::to_chars would, if it does.
template <class Number>
std::optional<Number> parse_exact(std::string_view word) {
  Number number{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return end == word.end() && error == std::errc() ? std::optional(number) : std::nullopt;
}

/// Moves past the byte order mark, if the file has one. Throws if the file is in a known format
/// that is not UTF-8 text.
void begin_text(FileCursor& cursor);

/// Moves past a line, and returns it without its end: LF, CRLF or CR. It is good until the next
/// peek. Of a line that is longer than `longest`, it may take only a part that is too.
std::string_view next_line(FileCursor& cursor, size_t longest = SIZE_MAX);

inline bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// Moves past white space, and returns whether any text is left.
inline bool skip_spaces(FileCursor& cursor) {
  while (!cursor.peek().empty() && is_space(cursor.peek().front())) cursor.skip(1);
  return !cursor.peek().empty();
}

/// Calls visit(word) for each run of characters that are not separators.
template <class Visit>
void for_each_word(std::string_view text, std::string_view separators, const Visit& visit) {
  std::array<bool, 256> table{};
  for (const unsigned char c : separators) table[c] = true;
  const auto separates = [&](unsigned char c) { return table[c]; };
  for (const char* end = text.begin(); end != text.end();) {
    const char* start = std::find_if_not(end, text.end(), separates);
    end = std::find_if(start, text.end(), separates);
    if (start != end) visit(std::string_view(start, end));
  }
}

std::vector<std::string_view> split_words(std::string_view text,
                                          std::string_view separators = kWhiteSpace);

/// Calls visit(number, line) for each line that is not blank. The first is number 1. A line is good
/// only during its call.
template <class Visit>
void for_each_line(const InputFile& file, const Visit& visit) {
  FileCursor cursor(file);
  begin_text(cursor);
  for (size_t number = 1; !cursor.peek().empty(); ++number) {
    const std::string_view line = next_line(cursor);
    if (line.find_first_not_of(kWhiteSpace) != std::string_view::npos) visit(number, line);
  }
}

}  // namespace dynet::detail
