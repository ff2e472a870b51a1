#include "dynet_lite/params/files/fields.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace dynet::detail {
namespace {

std::string_view take_first_line(std::string_view& text) {
  // Searching block by block keeps memchr's speed, and linear time whichever end the file uses.
  constexpr size_t kBlock = 4096;
  size_t length = 0;
  for (size_t step = kBlock; step == kBlock; length += step) {
    std::string_view block = text.substr(length, kBlock);
    block = block.substr(0, block.find('\n'));
    step = std::min(block.find('\r'), block.size());
  }
  const std::string_view line = text.substr(0, length);
  text.remove_prefix(length);
  if (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);
  return line;
}

}  // namespace

size_t parse_float(std::string_view text, float& value) {
  const char* end = text.data() + text.size();
  const bool plus = text.size() > 1 && text[0] == '+' && text[1] != '-';
  const char* start = text.data() + (plus ? 1 : 0);
  std::from_chars_result result = std::from_chars(start, end, value);
  if (result.ec == std::errc::result_out_of_range) {
    long double wide = 0;
    result = std::from_chars(start, end, wide);
    if (std::abs(wide) > 1) return 0;
    value = static_cast<float>(wide);
  }
  return result.ec == std::errc() ? result.ptr - text.data() : 0;
}

void begin_text(FileCursor& cursor) {
  const std::string_view start = cursor.peek(InputFile::kSignatureSize);
  cursor.file().reject_known_format(start);
  if (start.starts_with(kByteOrderMark)) cursor.skip(kByteOrderMark.size());
}

std::string_view next_line(FileCursor& cursor, size_t longest) {
  for (size_t wanted = 1;;) {
    const std::string_view text = cursor.peek(wanted);
    std::string_view rest = text;
    const std::string_view line = take_first_line(rest);
    // Only what follows shows that the line has ended, and that a CR has no LF.
    if (!rest.empty() || text.size() < wanted || line.size() > longest) {
      cursor.skip(text.size() - rest.size());
      return line;
    }
    wanted = 2 * text.size();
  }
}

std::string_view take_word(std::string_view& text, std::string_view separators) {
  text.remove_prefix(std::min(text.find_first_not_of(separators), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(word.size());
  return word;
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (auto word = take_word(text); !word.empty(); word = take_word(text)) words.push_back(word);
  return words;
}

}  // namespace dynet::detail
