#include "characters.h"

#include "files.h"

namespace examples {

// A character of UTF-8 is one byte and the continuation bytes, 10xxxxxx, that follow it.
std::vector<unsigned> read_characters(const std::string& path, dynet::Dict& alphabet) {
  std::vector<unsigned> text;
  for (const std::string& line : read_lines(path)) {
    for (size_t start = 0, end = 0; start < line.size(); start = end) {
      for (++end; end < line.size() && (line[end] & 0xC0) == 0x80;) ++end;
      text.push_back(alphabet.convert(line.substr(start, end - start)));
    }
    text.push_back(alphabet.convert("\n"));
  }
  if (text.size() < 2) throw FileError(path, "the file has no text to learn from");
  return text;
}

}  // namespace examples
