#pragma once

// The lines, words and numbers of a text.

#include <string_view>
#include <vector>

#include "dynet_lite/params/files/file_cursor.h"

namespace dynet::detail {

inline constexpr std::string_view kWhiteSpace = " \t\r\n\v\f";
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Reads the number at the start of `text`, the same under any locale. Returns how many characters
/// it has: 0 if there is none, or if it is too large for a float.
size_t parse_float(std::string_view text, float& value);

/// Moves past the byte order mark, if the file has one. Throws if the file is in a known format
/// that is not UTF-8 text.
void begin_text(FileCursor& cursor);

/// Moves past a line, and returns it without its end: LF, CRLF or CR. It is good until the next
/// peek. Of a line that is longer than `longest`, it may take only a part that is too.
std::string_view next_line(FileCursor& cursor, size_t longest = SIZE_MAX);

/// Removes the first word from `text`, with the separators before it. Empty if there is none.
std::string_view take_word(std::string_view& text, std::string_view separators = kWhiteSpace);

/// The stretches of `text` that white space separates.
std::vector<std::string_view> split_words(std::string_view text);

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
