#pragma once

// The lines, words and numbers of a text.

#include <string_view>
#include <vector>

#include "dynet_lite/params/files/input_file.h"

namespace dynet::detail {

inline constexpr std::string_view kWhiteSpace = " \t\r\n\v\f";

/// Reads the number at the start of `text`, the same under any locale. Returns how many characters
/// it has: 0 if there is none, or if it is too large for a float.
size_t parse_float(std::string_view text, float& value);

/// Removes the first line from `text`, and returns it without its end: LF, CRLF or CR.
std::string_view take_line(std::string_view& text);

/// Likewise the first word, with the separators before it. Empty if there is none.
std::string_view take_word(std::string_view& text, std::string_view separators = kWhiteSpace);

/// The stretches of `text` that white space separates.
std::vector<std::string_view> split_words(std::string_view text);

/// Calls visit(number, line) for each line that is not blank. The first is number 1.
template <class Visit>
void for_each_line(const InputFile& file, const Visit& visit) {
  std::string_view text = file.text();
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    if (line.find_first_not_of(kWhiteSpace) != std::string_view::npos) visit(number, line);
  }
}

}  // namespace dynet::detail
