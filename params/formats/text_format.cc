#include "dynet_lite/params/formats/text_format.h"

#include <algorithm>
#include <sstream>

#include "dynet_lite/params/files/append_marker.h"
#include "dynet_lite/params/files/fields.h"

namespace dynet::detail::text_format {
namespace {

Record read_header(FileCursor& cursor) {
  constexpr size_t kLongestHeader = 1 << 16;
  const InputFile& file = cursor.file();
  const std::string_view line = next_line(cursor, kLongestHeader);
  std::istringstream fields{std::string(line.substr(0, kLongestHeader))};
  fields.imbue(std::locale::classic());
  fields.exceptions(std::ios::badbit);
  Record record;
  std::string first_word;
  fields >> first_word;
  record.table = first_word == tag(true);
  if (first_word != tag(record.table)) {
    file.fail("expected a line of a DyNet text model that begins ", tag(false), " or ", tag(true),
              ", found ", excerpt(line));
  }
  size_t bytes = 0;  // Wrong once line ends have been converted, so unused.
  const bool complete = !(fields >> record.name >> record.dim >> bytes).fail();
  fields >> record.gradient_word;
  const std::string& word = record.gradient_word;
  const bool known_word = word.empty() || word == kGradient || word == kNoGradient;
  if (!complete || !known_word || record.dim.bd != 1 || (record.dim.nd == 0 && record.table)) {
    file.fail("the header ", excerpt(line), " is damaged or cut short");
  }
  try {
    checked_weight_count(record.name.c_str(), record.dim);
  } catch (const std::invalid_argument& error) {
    file.fail(error.what());
  }
  return record;
}

/// Moves to the next header. In a file as it was written, that reads no number.
void skip_body(FileCursor& cursor, const Record& record) {
  constexpr std::string_view kLineEnd = " \n";
  const bool gradient = record.gradient_word == kGradient;
  cursor.move_to(record.start + body_size(record.dim.size(), gradient) - kLineEnd.size());
  const std::string_view end = cursor.peek(kLineEnd.size() + 1);
  if (end == kLineEnd || end.starts_with(" \n#")) return cursor.skip(kLineEnd.size());

  cursor.move_to(record.start);
  while (!cursor.peek().empty() && cursor.peek().front() != '#') {
    cursor.skip(std::min(cursor.peek().find('#'), cursor.peek().size()));
  }
}

}  // namespace

Index::Index(const InputFile& file) {
  FileCursor cursor(file, 0, append_marker::committed_size(file));
  begin_text(cursor);
  while (skip_spaces(cursor)) {
    Record record = read_header(cursor);
    record.start = cursor.position();
    skip_body(cursor, record);
    record.end = cursor.position();
    records.emplace(record.name, record);
  }
}

}  // namespace dynet::detail::text_format
