#include "dynet_lite/params/files/fields.h"

namespace dynet::detail {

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
  const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
  for (size_t wanted = 2;;) {
    const std::string_view text = cursor.peek(wanted);
    const size_t length = std::find_if(text.begin(), text.end(), ends_line) - text.begin();
    const std::string_view end = text.substr(length, 2);
    // Only the next byte shows that a CR has no LF.
    if (end.size() == 2 || text.size() < wanted || length > longest) {
      cursor.skip(length + (end == "\r\n" ? 2 : end.substr(0, 1).size()));
      return text.substr(0, length);
    }
    wanted = 2 * text.size();
  }
}

std::vector<std::string_view> split_words(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for_each_word(text, separators, [&](std::string_view word) { words.push_back(word); });
  return words;
}

}  // namespace dynet::detail
