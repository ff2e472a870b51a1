#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "dynet_lite/params/files/input_file.h"
#include "dynet_lite/params/files/number_file.h"

namespace dynet::detail {

inline constexpr std::string_view kWhiteSpace = " \t\r\n\v\f";

/// The stretches of `text` between separators, without the empty ones.
inline std::vector<std::string_view> split_words(std::string_view text,
                                                 std::string_view separators = kWhiteSpace) {
  std::vector<std::string_view> words;
  size_t end = 0;
  for (size_t start = text.find_first_not_of(separators); start != std::string_view::npos;
       start = text.find_first_not_of(separators, end)) {
    end = std::min(text.find_first_of(separators, start), text.size());
    words.push_back(text.substr(start, end - start));
  }
  return words;
}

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
