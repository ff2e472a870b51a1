#include "dynet_lite/params/formats/text_index.h"

#include <algorithm>
#include <sstream>

#include "dynet_lite/params/files/fields.h"
#include "dynet_lite/params/files/unfinished_mark.h"
#include "dynet_lite/params/formats/text_format.h"

namespace dynet::detail {
namespace {

using Record = TextIndex::Record;

Record read_heading(FileCursor& cursor) {
  constexpr size_t kLongestHeading = 1 << 16;
  const InputFile& file = cursor.file();
  const std::string_view line = next_line(cursor, kLongestHeading);
  std::istringstream fields{std::string(line.substr(0, kLongestHeading))};
  fields.imbue(std::locale::classic());
  fields.exceptions(std::ios::badbit);
  Record record;
  fields >> record.kind;
  if (record.kind != text_format::kParameter && record.kind != text_format::kTable) {
    file.fail("expected a line of a DyNet text model that begins ", text_format::kParameter, " or ",
              text_format::kTable, ", found ", excerpt(line));
  }
  size_t bytes = 0;  // Wrong once line ends have been converted, so unused.
  const bool complete = !(fields >> record.name >> record.dim >> bytes).fail();
  fields >> record.gradient_word;
  if (!complete || record.dim.bd != 1 ||
      (record.dim.nd == 0 && record.kind == text_format::kTable) ||
      (!record.gradient_word.empty() && record.gradient_word != text_format::kGradient &&
       record.gradient_word != text_format::kNoGradient)) {
    file.fail("the heading ", excerpt(line), " is damaged or cut short");
  }
  try {
    record.count = checked_size(record.name.c_str(), record.dim);
  } catch (const std::invalid_argument& error) {
    file.fail(error.what());
  }
  return record;
}

/// Moves to the next heading. In a file as it was written, that reads no number.
void skip_body(FileCursor& cursor, const Record& record) {
  constexpr std::string_view kLineEnd = " \n";
  const bool gradient = record.gradient_word == text_format::kGradient;
  cursor.move_to(record.start + text_format::body_size(record.count, gradient) - kLineEnd.size());
  const std::string_view end = cursor.peek(kLineEnd.size() + 1);
  if (end == kLineEnd || end.starts_with(" \n#")) return cursor.skip(kLineEnd.size());

  cursor.move_to(record.start);
  while (!cursor.peek().empty() && cursor.peek().front() != '#') {
    cursor.skip(std::min(cursor.peek().find('#'), cursor.peek().size()));
  }
}

std::string_view name_of_record(const Record* record) { return record->name; }

}  // namespace

TextIndex::TextIndex(const InputFile& file) {
  FileCursor cursor(file, 0, unfinished_mark::whole_size(file));
  begin_text(cursor);
  while (skip_spaces(cursor)) {
    Record& record = records_.emplace_back(read_heading(cursor));
    record.start = cursor.position();
    skip_body(cursor, record);
    record.end = cursor.position();
  }
  for (const Record& record : records_) by_name_.push_back(&record);
  std::ranges::stable_sort(by_name_, {}, name_of_record);
}

std::vector<const Record*> TextIndex::under(std::string_view kind, std::string_view prefix) const {
  std::vector<const Record*> found;
  for (auto next = std::ranges::lower_bound(by_name_, prefix, {}, name_of_record);
       next != by_name_.end() && (*next)->name.starts_with(prefix); ++next) {
    if ((*next)->kind == kind) found.push_back(*next);
  }
  std::ranges::sort(found, {}, &Record::start);
  return found;
}

const Record* TextIndex::find(std::string_view kind, std::string_view name) const {
  for (auto next = std::ranges::lower_bound(by_name_, name, {}, name_of_record);
       next != by_name_.end() && (*next)->name == name; ++next) {
    if ((*next)->kind == kind) return *next;
  }
  return nullptr;
}

}  // namespace dynet::detail
